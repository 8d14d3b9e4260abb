package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// span is where a line is in the journal. The zero value is no line.
type span struct {
	offset int64
	length int
}

// Refresh reads what has been added to the journal. If the journal was rewritten, it starts
// again, and the book has new entries.
func (b *Book) Refresh() error {
	before := b.identity
	if err := b.open(); err != nil {
		return err
	}
	if b.file == nil || !os.SameFile(before, b.identity) || !b.lastLineIsStillThere() {
		b.contents = contents{}
	}
	if b.file == nil || b.size == b.offset {
		return nil
	}
	if err := b.checkVersion(); err != nil {
		return err
	}
	var err error
	b.offset, err = b.scan(b.offset, func(l line, ok bool, raw []byte, at span) {
		b.lastLine = at.offset
		b.lastStart = append(b.lastStart[:0], raw[:min(len(raw), checksumDigits)]...)
		if ok {
			b.apply(l, at)
		} else if !bytes.HasSuffix(raw, []byte(tornMark)) {
			b.Damaged++
		}
	})
	return err
}

// open opens the journal afresh, as NFS shows other hosts' changes only then.
func (b *Book) open() error {
	file, err := os.Open(b.store.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		b.Close()
		return nil
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	b.Close()
	b.file, b.identity, b.size = file, info, info.Size()
	return nil
}

// lastLineIsStillThere is false if a writer has taken its lines back, as it does on a full disk.
func (b *Book) lastLineIsStillThere() bool {
	start := make([]byte, len(b.lastStart))
	_, err := b.file.ReadAt(start, b.lastLine)
	return err == nil && b.size >= b.offset && bytes.Equal(start, b.lastStart)
}

func (b *Book) checkVersion() error {
	first, _ := bufio.NewReader(io.NewSectionReader(b.file, 0, 4096)).ReadSlice('\n')
	if l, ok := parseLine(first); ok && string(l.kind) == kindStore && l.number() > version {
		return fmt.Errorf("the jobs in %s are from a newer devtop (format %d): upgrade this one", b.store.Dir, l.number())
	}
	return nil
}

// scan visits the whole lines from an offset on, and returns the offset after the last.
func (b *Book) scan(offset int64, visit func(l line, ok bool, raw []byte, at span)) (int64, error) {
	const bufferBytes = 64 << 10
	reader := bufio.NewReaderSize(io.NewSectionReader(b.file, offset, b.size-offset), int(min(b.size-offset, bufferBytes)))
	for {
		raw, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			start := slices.Clone(raw)
			raw, err = reader.ReadBytes('\n')
			raw = append(start, raw...)
		}
		if errors.Is(err, io.EOF) { // a last line without its end is still being written
			return offset, nil
		} else if err != nil {
			return offset, err
		}
		l, ok := parseLine(raw)
		visit(l, ok, raw, span{offset, len(raw)})
		offset += int64(len(raw))
	}
}

// body reads a line's body. No line gives the zero value.
func body[Body any](b *Book, at span) (value Body, err error) {
	if at.length == 0 {
		return value, nil
	}
	raw := make([]byte, at.length)
	if _, err := b.file.ReadAt(raw, at.offset); err != nil {
		return value, err
	}
	l, ok := parseLine(raw)
	if !ok {
		return value, fmt.Errorf("a record in %s is damaged", b.store.journalPath())
	}
	err = json.Unmarshal(l.body, &value)
	return value, err
}

// Close closes the journal. A later Refresh opens it again.
func (b *Book) Close() {
	if b.file != nil {
		_ = b.file.Close()
		b.file = nil
	}
}
