package store

import (
	"fmt"
	"testing"
)

func TestVersion1OfSavedStacksOpens(t *testing.T) {
	t.Parallel()
	var got string
	for _, saved := range (Store{Dir: "testdata/stacks"}).Results(17, 1).Stacks() {
		got += fmt.Sprintln(saved.Title(), saved.Time.Hour(), saved.Lines())
	}
	if got != "when it seemed to hang 4 [rank 1 is at eval.py:12, in sleep (100% of the time)]\njust before its time limit 8 [py-spy gave no answer in time]\n" {
		t.Error(got)
	}
}
