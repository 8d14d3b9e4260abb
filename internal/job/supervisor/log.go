package supervisor

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/devtop/devtop/internal/format/units"
)

// logCap says when a log loses its middle, and what it keeps.
type logCap struct{ most, start, end int64 }

var usualLogCap = logCap{most: units.GiB, start: 16 * units.MiB, end: 64 * units.MiB}

// apply cuts the middle out of a log that has grown too large. It works in place, needs no room,
// and leaves the job appending to the same file. What the job prints in the last instant is cut too.
func (c logCap) apply(appended *os.File) error {
	info, err := appended.Stat()
	if err != nil || info.Size() <= c.most {
		return err
	}
	log, err := os.OpenFile(appended.Name(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	if named, err := log.Stat(); err != nil || !os.SameFile(info, named) {
		return err
	}
	from := info.Size() - c.end
	note := fmt.Sprintf("\ndevtop: this log passed %s, so %s of its middle was cut out here\n", units.Size(uint64(c.most)), units.Size(uint64(from-c.start)))
	kept, err := io.Copy(io.NewOffsetWriter(log, c.start), io.MultiReader(strings.NewReader(note), io.NewSectionReader(log, from, 2*c.end)))
	if err != nil {
		return err
	}
	return log.Truncate(c.start + kept)
}
