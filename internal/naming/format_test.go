package naming

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFormatListIsShort(t *testing.T) {
	t.Parallel()
	for ids, want := range map[string]string{
		"":                                    "",
		"cuda:1":                              "cuda:1",
		"cuda:0 cuda:1":                       "cuda:0,1",
		"cuda:1 cuda:2 cuda:3":                "cuda:1-3",
		"cuda:10 cuda:0 cuda:2 cuda:1 cuda:4": "cuda:0-2,4,10",
		"cuda:0 hip:1 hip:2 mps":              "cuda:0,hip:1,2,mps",
		"cuda:0/1 cuda:0/2":                   "cuda:0/1,0/2",
		"cpu:0 cpu:1":                         "cpu:0,cpu:1",
	} {
		if got := FormatList(strings.Fields(ids)); got != want {
			t.Errorf("%s gives %q, want %q", ids, got, want)
		}
	}
}

func TestAFormattedListCanBeTypedBack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var ids []string
		for range 1 + random.IntN(4) {
			kind, first := types[random.IntN(len(types))], random.IntN(maxIndex-3)
			switch random.IntN(5) {
			case 0:
				ids = append(ids, kind)
			case 1:
				ids = append(ids, fmt.Sprintf("%s:%d/%d", kind, first, random.IntN(7)))
			default:
				for i := range 1 + random.IntN(5) {
					ids = append(ids, fmt.Sprint(kind, ":", first+i))
				}
			}
		}
		items, err := ParseList([]string{FormatList(ids)}, types)
		if err != nil || !slices.Equal(slices.Sorted(strings.FieldsSeq(canonical(items))), slices.Sorted(slices.Values(ids))) {
			t.Fatalf("%v is written %s, which reads as %s, %v", ids, FormatList(ids), canonical(items), err)
		}
	}
}
