package text

import (
	"slices"
	"strings"
)

// OneOf reports whether a list of words, parted by white space, has the word.
// Such a list can be a constant, and so costs nothing when the program starts.
func OneOf(word, list string) bool {
	return strings.Contains(list, word) && slices.Contains(strings.Fields(list), word) // the first is the quicker to say no
}
