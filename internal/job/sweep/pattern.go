package sweep

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
)

// longestKey bounds the search for the brace that closes a key.
const longestKey = 100

// places gives the offset and the word of each {WORD}. ${WORD} is the shell's.
func places(s string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := range len(s) {
			if s[at] != '{' || at > 0 && s[at-1] == '$' {
				continue
			}
			if word, _, closed := strings.Cut(s[at+1:min(at+longestKey+2, len(s))], "}"); closed && !yield(at, word) {
				return
			}
		}
	}
}

// isKey also returns an error for a word that looks like a mistyped key.
func isKey(word string, keys []key) (bool, error) {
	if slices.ContainsFunc(keys, func(k key) bool { return k.name == word }) {
		return true, nil
	}
	if i := slices.IndexFunc(keys, func(k key) bool { return nearMiss(word, k.name) }); i >= 0 {
		return false, job.Invalidf("{%s} is no key of --each: did you mean {%s}? If not, give that key another name", word, keys[i].name)
	}
	return false, nil
}

// keysIn returns the keys that the texts have.
func keysIn(keys []key, texts ...string) (found []string, err error) {
	for _, s := range texts {
		for _, word := range places(s) {
			if known, err := isKey(word, keys); err != nil {
				return nil, err
			} else if known {
				found = append(found, word)
			}
		}
	}
	return found, nil
}

// nearMiss reports whether word is the key but for case, spaces, its separators, or one slip of the fingers.
func nearMiss(word, key string) bool {
	if word = strings.Trim(word, " "); word == "" || strings.ContainsFunc(word, notInKey) {
		return false
	}
	word, key = folded(word), folded(key)
	if len(key) == 1 { // any other letter is one slip away
		return word == key || word == key+key
	}
	for word != "" && key != "" && word[0] == key[0] {
		word, key = word[1:], key[1:]
	}
	for word != "" && key != "" && word[len(word)-1] == key[len(key)-1] {
		word, key = word[:len(word)-1], key[:len(key)-1]
	}
	return max(len(word), len(key)) <= 1 || len(word) == 2 && key == word[1:]+word[:1]
}

func folded(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.", r) {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// fill puts a job's values in place of their keys, in shell text or else in a plain word.
func fill(s string, params map[string]string, forShell bool) string {
	var filled strings.Builder
	from := 0
	for at, word := range places(s) {
		value, found := params[word]
		if !found {
			continue
		}
		filled.WriteString(s[from:at])
		if from = at + len(word) + len("{}"); forShell && needsQuotes(s[:at], value, s[from:]) {
			value = text.ShellQuote(value)
		}
		filled.WriteString(value)
	}
	return filled.String() + s[from:]
}

// needsQuotes is false of a whole number, since $((A+'1')) is an error and {1..'3'} is no range.
// But it must not become a part of $NAME, nor the descriptor of a redirection.
func needsQuotes(before, value, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return !text.IsDigits(strings.TrimPrefix(value, "-")) || unicode.IsLetter(last) || unicode.IsDigit(last) || last == '_' ||
		strings.HasPrefix(after, "<") || strings.HasPrefix(after, ">")
}
