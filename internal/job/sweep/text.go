package sweep

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
)

// MaxFileBytes is the size of the largest file of commands.
const MaxFileBytes = maxTotalBytes

// noBreakSpaces come with text that is pasted from a web page or a chat.
const noBreakSpaces = "\u00a0\u2007\u202f"

// source is a file of commands as an editor would have saved it for a shell.
type source struct {
	text string
	// starts holds the offset of each line.
	starts []int
	// mended holds the offsets of the spaces that were changed or dropped, which is safe only outside quotes.
	mended []int
}

// decode takes UTF-8 or UTF-16, with any line ends.
func decode(content []byte) (s source, err error) {
	if len(content) > MaxFileBytes {
		return s, job.Invalidf("it is larger than %s", units.Size(MaxFileBytes))
	}
	if content, _, err = transform.Bytes(utf.BOMOverride(transform.Nop), content); err != nil { // PowerShell's > writes UTF-16
		return s, err
	}
	if bytes.Contains(content, []byte{0}) {
		return s, job.Invalidf("it is not text: save it as UTF-8")
	}
	var clean strings.Builder
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n") {
		s.starts = append(s.starts, clean.Len())
		line = strings.TrimLeft(line, "\ufeff") // files that were joined with cat have a BOM in the middle too
		if strings.HasPrefix(line, "```") && len(s.starts) == 1 {
			return s, job.Invalidf("line 1 has the ``` of Markdown: keep only what is between those lines")
		}
		trimmed := strings.TrimRight(line, " \t"+noBreakSpaces)
		continues := trimmed != line && endsWithBackslash(trimmed)
		if continues {
			line = trimmed
		}
		for _, r := range line {
			if r >= utf8.RuneSelf && strings.ContainsRune(noBreakSpaces, r) {
				s.mended, r = append(s.mended, clean.Len()), ' '
			}
			clean.WriteRune(r)
		}
		if continues {
			s.mended = append(s.mended, clean.Len()-1)
		}
		clean.WriteByte('\n')
	}
	s.text = clean.String()
	return s, nil
}

func endsWithBackslash(s string) bool { return (len(s)-len(strings.TrimRight(s, `\`)))%2 == 1 }

// line returns the number of the line that has this offset.
func (s source) line(offset int) int {
	n, _ := slices.BinarySearch(s.starts, offset+1)
	return n
}

func (s source) refuse(offset int, format string, args ...any) error {
	return job.Invalidf("line %d "+format, append([]any{s.line(offset)}, args...)...)
}

// checkLiteral refuses what looks right in an editor, but would give the command another argument.
func (s source) checkLiteral(l literal) error {
	if strings.HasPrefix(s.text[l.to:], "\\\n") { // the parser ends a literal before that
		l.to++
	}
	if i, _ := slices.BinarySearch(s.mended, l.from); l.quoted && i < len(s.mended) && s.mended[i] < l.to {
		if s.text[s.mended[i]] == '\\' {
			return s.refuse(s.mended[i], "has a space after its last backslash, inside quotes: delete the space")
		}
		return s.refuse(s.mended[i], "has a no-break space inside quotes: type a plain space in its place")
	}
	for i, r := range s.text[l.from:l.to] {
		switch at := l.from + i; {
		case r == utf8.RuneError:
			return s.refuse(at, "is not UTF-8: save the file as UTF-8")
		case l.quoted || r == '\n' || r == '\t' || r >= ' ' && r < utf8.RuneSelf:
		case !unicode.IsPrint(r):
			return s.refuse(at, "has the invisible character %U: delete it, or put it in quotes", r)
		case strings.ContainsRune("‘’“”", r), i == 0 && strings.ContainsRune("–—−", r):
			return s.refuse(at, "has %c, as a word processor writes it: type a plain quote or hyphen, or put it in quotes", r)
		}
	}
	return nil
}
