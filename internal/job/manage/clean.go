package manage

import (
	"cmp"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job/store"
)

// Clean deletes the named jobs, or all, that ended longer ago than age, and returns their ids.
func (j *Jobs) Clean(named []string, age time.Duration) (ids []int, err error) {
	var unfinished, awaited int
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := pick(index, named)
		if err != nil {
			return err
		}
		var gone []*store.Entry
		needed := dependedOn(index)
		for _, e := range picked {
			switch {
			case !e.State.Ended():
				unfinished++
			case age > 0 && time.Since(e.Ended()) < age:
			case needed[e]:
				awaited++
			default:
				gone = append(gone, e)
			}
		}
		if ids = store.IDs(gone); len(gone) > 0 || index.Damaged > 0 {
			if err := cmp.Or(w.Remove(index, gone), index.Refresh()); err != nil {
				return err
			}
		}
		if w != nil {
			if err := w.CollectCode(index); err != nil {
				j.warn("some saved code could not be deleted: " + err.Error())
			}
		}
		return nil
	})
	if awaited > 0 {
		j.warn("kept " + text.Count(awaited, "job") + " that an unfinished one comes after")
	}
	if unfinished > 0 && len(named) > 0 {
		j.warn("kept " + text.Count(unfinished, "unfinished job"))
	}
	return ids, err
}

// dependedOn returns the jobs that unfinished ones come after, and those that have replaced them.
func dependedOn(index *store.Index) map[*store.Entry]bool {
	needed, seen := map[*store.Entry]bool{}, map[*store.Batch]bool{}
	for _, waiting := range index.Unfinished() {
		if seen[waiting.Batch] {
			continue
		}
		seen[waiting.Batch] = true
		s, _ := index.Submission(waiting.Batch)
		for _, ids := range s.After {
			for _, e := range index.Range(ids[0], ids[1]) {
				for ; e != nil && !needed[e]; e = index.Find(e.RetriedAs) {
					needed[e] = true
				}
			}
		}
	}
	return needed
}
