package tomlfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// asUTF8 returns a file's text however Windows saved it: as UTF-16 with a byte order mark, or with
// comments in an older code page. Such a byte anywhere else stays an error.
func asUTF8(content []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	case utf8.Valid(content):
		return string(content)
	default:
		lines := strings.Split(string(content), "\n")
		for i, line := range lines {
			if before, comment, found := strings.Cut(line, "#"); found && strings.Count(before, `"`)%2+strings.Count(before, "'")%2 == 0 {
				lines[i] = before + "#" + strings.ToValidUTF8(comment, "?")
			}
		}
		return strings.Join(lines, "\n")
	}
	codes := make([]uint16, len(content)/2)
	for i := range codes {
		codes[i] = order.Uint16(content[2*i:])
	}
	return string(utf16.Decode(codes))
}
