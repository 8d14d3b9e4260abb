package sweep

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job"
)

// pattern is a text with places for values: texts[0], the value of keys[0], texts[1], and so on.
type pattern struct {
	texts []string
	keys  []int
}

// longestKey bounds the search for the brace that closes a key.
const longestKey = 100

// parsePattern finds each {KEY} of a declared key. ${KEY} is the shell's. With the pattern, it returns an error
// if braces hold what looks like a mistyped key.
func parsePattern(s string, keys []Key) (p pattern, err error) {
	from := 0
	for at := 0; at < len(s) && len(keys) > 0; at++ {
		if s[at] != '{' || at > 0 && s[at-1] == '$' {
			continue
		}
		word, _, closed := strings.Cut(s[at+1:min(at+longestKey+2, len(s))], "}")
		if !closed {
			continue
		}
		if key := slices.IndexFunc(keys, func(k Key) bool { return k.name == word }); key >= 0 {
			p.texts, p.keys = append(p.texts, s[from:at]), append(p.keys, key)
			from = at + len(word) + len("{}")
		} else if key := slices.IndexFunc(keys, func(k Key) bool { return nearMiss(word, k.name) }); key >= 0 {
			err = job.Invalidf("{%s} is no key of --each: did you mean {%s}? If not, give that key another name", word, keys[key].name)
		}
	}
	p.texts = append(p.texts, s[from:])
	return p, err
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

func (p pattern) fill(values []string, quote func(string) string) string {
	if len(p.keys) == 0 {
		return p.texts[0]
	}
	var b strings.Builder
	for i, key := range p.keys {
		b.WriteString(p.texts[i] + quote(values[key]))
	}
	return b.String() + p.texts[len(p.keys)]
}

func asIs(value string) string { return value }

// fill puts a job's values in place of their keys.
func fill(s string, params map[string]string, quote func(string) string) string {
	var keys []Key
	var values []string
	for name, value := range params {
		keys, values = append(keys, Key{name: name}), append(values, value)
	}
	p, _ := parsePattern(s, keys) // near misses were refused at submission
	return p.fill(values, quote)
}
