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
// again, and the index has new entries.
func (ix *Index) Refresh() error {
	before := ix.identity
	if err := ix.open(); err != nil {
		return err
	}
	if ix.file == nil || !os.SameFile(before, ix.identity) || !ix.lastLineIsStillThere() {
		ix.contents = contents{}
	}
	if ix.file == nil || ix.size == ix.offset {
		return nil
	}
	if err := ix.checkVersion(); err != nil {
		return err
	}
	var err error
	ix.offset, err = ix.scan(ix.offset, func(l line, ok bool, raw []byte, at span) {
		ix.lastLine = at.offset
		ix.lastStart = append(ix.lastStart[:0], raw[:min(len(raw), checksumDigits)]...)
		if ok {
			ix.apply(l, at)
		} else if !bytes.HasSuffix(raw, []byte(tornMark)) {
			ix.Damaged++
		}
	})
	return err
}

// open opens the journal afresh, as NFS shows other hosts' changes only then.
func (ix *Index) open() error {
	file, err := os.Open(ix.store.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		ix.Close()
		return nil
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	ix.Close()
	ix.file, ix.identity, ix.size = file, info, info.Size()
	return nil
}

// lastLineIsStillThere is false if a writer has taken its lines back, as it does on a full disk.
func (ix *Index) lastLineIsStillThere() bool {
	start := make([]byte, len(ix.lastStart))
	_, err := ix.file.ReadAt(start, ix.lastLine)
	return err == nil && ix.size >= ix.offset && bytes.Equal(start, ix.lastStart)
}

func (ix *Index) checkVersion() error {
	first, _ := bufio.NewReader(io.NewSectionReader(ix.file, 0, 4096)).ReadSlice('\n')
	if l, ok := parseLine(first); ok && string(l.kind) == kindStore && l.number() > version {
		return fmt.Errorf("the jobs in %s are from a newer devtop (format %d): upgrade this one", ix.store.Dir, l.number())
	}
	return nil
}

// scan visits the whole lines from an offset on, and returns the offset after the last.
func (ix *Index) scan(offset int64, visit func(l line, ok bool, raw []byte, at span)) (int64, error) {
	const bufferBytes = 64 << 10
	reader := bufio.NewReaderSize(io.NewSectionReader(ix.file, offset, ix.size-offset), int(min(ix.size-offset, bufferBytes)))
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
func body[Body any](ix *Index, at span) (value Body, err error) {
	if at.length == 0 {
		return value, nil
	}
	raw := make([]byte, at.length)
	if _, err := ix.file.ReadAt(raw, at.offset); err != nil {
		return value, err
	}
	l, ok := parseLine(raw)
	if !ok {
		return value, fmt.Errorf("a record in %s is damaged", ix.store.journalPath())
	}
	err = json.Unmarshal(l.body, &value)
	return value, err
}

// Close closes the journal. A later Refresh opens it again.
func (ix *Index) Close() {
	if ix.file != nil {
		_ = ix.file.Close()
		ix.file = nil
	}
}
