package column

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Key is what a cell sorts by. The zero value is unknown.
type Key struct {
	known, isText bool
	number        float64
	text          string
}

// Number is the key of a figure. NaN counts as unknown.
func Number[T int | int64 | uint64 | float64](value T, known bool) Key {
	if !known || math.IsNaN(float64(value)) {
		return Key{}
	}
	return Key{known: true, number: float64(value)}
}

// Text is the key of a word, or of the number that it spells, such as a parameter's "1e-3".
// An empty one is unknown.
func Text(s string) Key {
	if s == "" {
		return Key{}
	}
	if value, err := strconv.ParseFloat(s, 64); err == nil {
		return Number(value, true)
	}
	return Key{known: true, isText: true, text: s}
}

// Compare orders numbers, then words. Unknown keys come last, also in descending order.
func Compare(a, b Key, descending bool) int {
	if a.known != b.known {
		return trueLast(!a.known)
	}
	if descending {
		a, b = b, a
	}
	if a.isText != b.isText {
		return trueLast(a.isText)
	}
	return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
}

func trueLast(first bool) int {
	if first {
		return 1
	}
	return -1
}
