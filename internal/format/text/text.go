// Package text makes outside text (command lines, notes, names) safe to show.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Inert returns r, or a stand-in if a terminal would act on r instead of drawing it.
func Inert(r rune) rune {
	switch {
	case r >= ' ' && r < 0x7f:
		return r
	case r == '\t' || r == '\n' || r == '\r':
		return ' '
	case unicode.IsGraphic(r):
		return r
	}
	return '?'
}

// Clean returns s as one line of valid UTF-8 without control or formatting characters.
func Clean(s string) string { return strings.Map(Inert, s) }

// Clip returns valid UTF-8 of at most limit bytes.
func Clip(s string, limit int) string {
	s = strings.ToValidUTF8(s, "?")
	if len(s) <= limit {
		return s
	}
	for !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// Count returns "1 GPU" or "3 GPUs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// ShellQuote returns s as one word for sh, bash, zsh and fish alike.
func ShellQuote(s string) string {
	// fish reads backslashes inside single quotes, so they go outside them too.
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(s) + "'"
}

// Nearest returns the candidate that word is most likely a misspelling of, or "".
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(Clip(word, 64))
	// One slip in a short word, and more in a longer one: with two, "logs" would be "lock".
	best, limit := "", (len(word)+2)/4+1
	for _, candidate := range candidates {
		if d := editDistance(word, candidate); d < limit {
			best, limit = candidate, d
		}
	}
	return best
}

// Suggest returns ` (did you mean "x"?)`, or "" if no candidate is near word.
func Suggest(word string, candidates []string) string {
	if near := Nearest(word, candidates); near != "" {
		return " (did you mean " + strconv.Quote(near) + "?)"
	}
	return ""
}

// editDistance counts two swapped letters, the commonest slip, as one edit.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

// IsDigits reports whether s is one or more of the digits 0 to 9, and nothing else.
func IsDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// CSVCell puts an apostrophe wherever a spreadsheet could see a formula begin: at the start, and
// after a semicolon, which parts the cells in many countries.
func CSVCell(s string) string {
	var safe []byte
	starts := true
	for _, r := range Clean(s) {
		if starts && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '(' && r != '_' {
			safe = append(safe, '\'')
		}
		safe, starts = utf8.AppendRune(safe, r), r == ';'
	}
	return string(safe)
}
