package column

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestColumnsShrinkAndThenGoByPriority(t *testing.T) {
	t.Parallel()
	bar := Size{Width: 10, Min: 4, Priority: Extra}
	sizes := []Size{{Width: 2}, {Width: 6, Priority: 2}, {Width: 5, Priority: 1}, bar, bar, {Width: Rest, Min: 8, Good: 12}}
	for width, want := range map[int][]int{
		5:   {2, 0, 0, 0, 0, 8},
		16:  {2, 0, 0, 0, 0, 13},
		17:  {2, 0, 5, 0, 0, 8},
		24:  {2, 6, 5, 0, 0, 8},
		37:  {2, 6, 5, 0, 0, 21},
		38:  {2, 6, 5, 4, 4, 12},
		45:  {2, 6, 5, 5, 5, 17},
		200: {2, 6, 5, 10, 10, 162},
	} {
		if got := Fit(sizes, width, 1); !slices.Equal(got, want) {
			t.Errorf("at %d: got %v, want %v", width, got, want)
		}
	}
}

func TestAFittedTableNeverOverflows(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		sizes := make([]Size, 1+random.IntN(30))
		for i := range sizes {
			sizes[i] = Size{Width: random.IntN(30), Min: random.IntN(8), Good: random.IntN(20), Priority: 1 + random.IntN(2*Extra)}
		}
		width, gap := random.IntN(200), 1+random.IntN(2)
		used := -gap
		for i, got := range Fit(sizes, width, gap) {
			if got == 0 {
				continue
			}
			if used += got + gap; got < sizes[i].least() || got > sizes[i].Width || used > width {
				t.Fatalf("%+v gets %d, and ends at %d of %d", sizes[i], got, used, width)
			}
		}
	}
}

func TestNumbersSortByValueAndUnknownComesLast(t *testing.T) {
	t.Parallel()
	for descending, want := range map[bool]string{false: "1e-3 0.01 32 128 inf adam sgd nan", true: "sgd adam inf 128 32 0.01 1e-3 nan"} {
		values := strings.Fields("nan sgd 128 0.01 adam inf 32 1e-3")
		slices.SortFunc(values, func(a, b string) int { return Compare(Text(a), Text(b), descending) })
		if got := strings.Join(values, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
