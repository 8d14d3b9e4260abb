package slurm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

func TestProcessesShareAnAnswerAndKeepItThroughSilence(t *testing.T) {
	dir, asked := lockfile.At(filepath.Join(t.TempDir(), "slurm")), 0
	var failure error
	q := question[Node]{dir: dir, name: "node", shared: true, ask: func(context.Context) (Node, error) {
		asked++
		return Node{GPUs: 4, Allocated: []int{asked}}, failure
	}}
	age := func(by time.Duration) {
		_, own := q.read()
		if err := os.Chtimes(own, time.Time{}, time.Now().Add(-by)); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(what string, got Answer[Node], questions int, failed bool) {
		t.Helper()
		if asked != questions || !got.Known || !slices.Equal(got.Value.Allocated, []int{1}) || (got.Failure != "") != failed {
			t.Errorf("%s: %+v after %d questions", what, got, asked)
		}
	}
	first := new(entry[Node]).get(q, true)
	expect("the first process", first, 1, false)
	age(AskInterval / 2)
	expect("a process that has an older answer", q.renew(first), 1, false)
	failure = ErrSilent
	expect("a new process, with the controller down", new(entry[Node]).get(q, true), 2, true)
	age(AskInterval / 2)
	expect("the next one", new(entry[Node]).get(q, true), 2, true)
	if files, _ := os.ReadDir(dir.Path()); len(files) != 1 {
		t.Errorf("the cache has %d files", len(files))
	}
}

func TestACacheFileOfVersion1Opens(t *testing.T) {
	answer, ok := readAnswer[Node]("testdata/node.v1")
	if !ok || !answer.Known || answer.Value.GPUs != 4 || !slices.Equal(answer.Value.Allocated, []int{0, 2}) {
		t.Errorf("got %+v, %v", answer, ok)
	}
}
