package sweep

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
)

// Line is one command of a sweep file.
type Line struct {
	Number int
	Text   string
}

// ReadFile returns the commands of a sweep file. It may be UTF-8 or UTF-16, with any line ends.
// A backslash at the end of a line continues the command, as in a shell.
func ReadFile(file io.Reader) ([]Line, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxTotalBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxTotalBytes {
		return nil, job.Invalidf("it is larger than %s", units.Size(maxTotalBytes))
	}
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) { // as PowerShell's > writes
		if content, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(content); err != nil {
			return nil, err
		}
	}
	if bytes.Contains(content, []byte{0}) {
		return nil, job.Invalidf("it is not text: save it as UTF-8, with one command on each line")
	}
	var lines []Line
	var continued strings.Builder
	number := 0
	for raw := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))) {
		number++
		text := strings.TrimRight(raw, "\n"+blanks)
		if continued.Len() == 0 {
			// Files that were joined with cat have a BOM in the middle too.
			if text = strings.TrimLeft(text, blanks); text == "" || text[0] == '#' {
				continue
			}
			if lines = append(lines, Line{Number: number}); len(lines) > MaxJobs {
				return nil, job.Invalidf("it has more than %d commands, which is the limit for one submission", MaxJobs)
			}
		}
		if backslashes := len(text) - len(strings.TrimRight(text, `\`)); backslashes%2 == 1 && len(text) > 1 {
			continued.WriteString(text[:len(text)-1])
			continue
		}
		lines[len(lines)-1].Text = continued.String() + text
		continued.Reset()
	}
	switch {
	case continued.Len() > 0:
		return nil, job.Invalidf("its last line ends with a backslash, but nothing follows")
	case len(lines) == 0:
		return nil, job.Invalidf("it has no commands")
	}
	return lines, nil
}

const blanks = " \t\f\u00a0\ufeff"
