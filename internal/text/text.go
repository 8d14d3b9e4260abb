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
	best, limit := "", len(word)/3+2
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

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
