package naming

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// FormatList writes device IDs for people to read: "cuda:0,1", "cuda:0-3,6", "cuda:1,hip:0".
// The same devices read alike in any order, and [ParseList] reads the result back.
func FormatList(ids []string) string {
	ids = slices.SortedFunc(slices.Values(ids), compareIDs)
	var words []string
	lastType := ""
	for len(ids) > 0 {
		kind, number, hasNumber := strings.Cut(ids[0], ":")
		word, count := ids[0], 1
		// A bare number means a GPU, so each CPU keeps its type.
		if hasNumber && kind == lastType && kind != "cpu" {
			word = number
		}
		if first, ok := parseIndex(number); ok {
			for count < len(ids) && ids[count] == kind+":"+strconv.Itoa(first+count) {
				count++
			}
			if count > 2 {
				word += "-" + strconv.Itoa(first+count-1)
			} else {
				count = 1
			}
		}
		if lastType = kind; !hasNumber {
			lastType = ""
		}
		words, ids = append(words, word), ids[count:]
	}
	return strings.Join(words, ",")
}

func compareIDs(a, b string) int {
	split := func(id string) (kind string, index int) {
		id, _, _ = strings.Cut(id, "/")
		kind, digits, _ := strings.Cut(id, ":")
		index, _ = parseIndex(digits)
		return kind, index
	}
	kindA, indexA := split(a)
	kindB, indexB := split(b)
	return cmp.Or(cmp.Compare(kindA, kindB), cmp.Compare(indexA, indexB), cmp.Compare(a, b))
}
