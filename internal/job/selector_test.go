package job

import (
	"slices"
	"testing"
)

func TestSelectorsAreReadAsPeopleTypeThem(t *testing.T) {
	got, err := ParseSelectors([]string{"3, 5-7\r\n", "8..9 lr-1e-3"})
	if want := []Selector{{First: 3, Last: 3}, {First: 5, Last: 7}, {First: 8, Last: 9}, {Name: "lr-1e-3"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, typed := range []string{"", " ", "7-3", "3-", "1.5", "99999999999999999999"} {
		if got, err := ParseSelectors([]string{typed}); err == nil {
			t.Errorf("%q was read as %v", typed, got)
		}
	}
}

func TestANameCannotBeTakenForSomethingElse(t *testing.T) {
	for name, good := range map[string]bool{"lr": true, "1e-3": true, "größe": true, "17": false, "1..3": false, "q3fa91c": false, "a,b": false, "a b": false, "-x": false, "a\x1b": false} {
		if err := CheckName(name); (err == nil) != good {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestJobsAreNamedByTheirIDs(t *testing.T) {
	for want, ids := range map[string][]int{"no job": nil, "job 3": {3}, "jobs 3-5,9": {3, 4, 5, 9}} {
		if got := Named(ids); got != want {
			t.Errorf("%v: got %q", ids, got)
		}
	}
}
