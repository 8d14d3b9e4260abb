package recording

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
)

const (
	gzipMagic = "\x1f\x8b\x08"
	// ownHeader starts every stream that [RecordGzip] writes. It is too long to occur by chance.
	ownHeader = gzipMagic + "\x00\x00\x00\x00\x00\x00\xff"
)

// unpacker reads gzip streams that were joined, and goes on after one that a crash cut short.
// Where it has lost text, it yields a line that is no snapshot, which the index then names.
type unpacker struct {
	in      member
	stream  *gzip.Reader
	inLine  bool   // the last byte was not a line's end
	pending string // to come before more is unpacked
}

func newUnpacker(in *bufio.Reader) (*unpacker, error) {
	u := &unpacker{in: member{in: in}, stream: new(gzip.Reader)}
	return u, u.start()
}

func (u *unpacker) start() error {
	u.in.begun = false
	defer u.stream.Multistream(false)
	return u.stream.Reset(&u.in)
}

func (u *unpacker) Read(p []byte) (int, error) {
	for u.pending == "" {
		n, err := u.stream.Read(p)
		if n > 0 { // an error comes again
			u.inLine = p[n-1] != '\n'
			return n, nil
		}
		if err == nil {
			return 0, nil
		}
		if err := u.resume(err); err != nil {
			return 0, err
		}
	}
	n := copy(p, u.pending)
	u.pending = u.pending[n:]
	return n, nil
}

// resume starts the next stream, given how the last one ended. If there is none, it returns that error.
func (u *unpacker) resume(end error) error {
	whole := errors.Is(end, io.EOF)
	lost := !whole && !errors.Is(end, io.ErrUnexpectedEOF)
	for {
		for !u.in.startsWith(gzipMagic) {
			b, err := u.in.in.ReadByte()
			if whole && lost && err != nil {
				return gzip.ErrHeader
			} else if err != nil {
				return end
			}
			lost = lost || b != 0
		}
		if u.start() == nil {
			break
		}
		lost = true
	}
	if u.inLine && (lost || !whole) {
		u.pending, u.inLine = "\n", false
	} else if lost {
		u.pending = "lost\n"
	}
	return nil
}

// member ends its input where another of devtop's streams begins. Otherwise a stream that was
// cut in the middle of a block would take the next one's bytes for its own.
type member struct {
	in    *bufio.Reader
	begun bool
}

// startsWith looks ahead only while the bytes match, so as not to wait for a recording that grows.
func (m *member) startsWith(prefix string) bool {
	for i := range len(prefix) {
		if ahead, err := m.in.Peek(i + 1); err != nil || ahead[i] != prefix[i] {
			return false
		}
	}
	return true
}

func (m *member) ReadByte() (byte, error) {
	b, err := m.in.ReadByte()
	if b == ownHeader[0] && m.begun {
		_ = m.in.UnreadByte() // cannot fail after a read
		if m.startsWith(ownHeader) {
			return 0, io.EOF
		}
		return m.in.ReadByte()
	}
	m.begun = true
	return b, err
}

func (m *member) Read(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if p[0], err = m.ReadByte(); err != nil {
		return 0, err
	}
	return 1, nil
}
