package local

import (
	"time"

	"github.com/devtop/devtop/internal/job/store"
)

// Cleaned is what [Jobs.Clean] did.
type Cleaned struct {
	IDs []int
	// Unfinished and Needed count the jobs that were kept although they were picked: those that
	// have not ended, and those that an unfinished one comes after.
	Unfinished, Needed int
}

// Clean deletes the named jobs, or all, that ended longer ago than age.
func (j *Jobs) Clean(typed []string, age time.Duration) (cleaned Cleaned, err error) {
	err = j.change(func(w *store.Writer, book *store.Book) error {
		picked := book.Entries
		if len(typed) > 0 {
			if picked, err = book.Select(typed); err != nil {
				return err
			}
		}
		var gone []*store.Entry
		needed := dependedOn(book)
		for _, e := range picked {
			switch {
			case !e.State.Ended():
				cleaned.Unfinished++
			case age > 0 && time.Since(e.Ended()) < age:
			case needed[e]:
				cleaned.Needed++
			default:
				gone = append(gone, e)
			}
		}
		if cleaned.IDs = store.IDs(gone); len(gone) == 0 && book.Damaged == 0 {
			return nil
		}
		return w.Remove(book, gone)
	})
	return cleaned, err
}

// dependedOn returns the jobs that unfinished ones come after, and those that have replaced them.
func dependedOn(book *store.Book) map[*store.Entry]bool {
	needed, seen := map[*store.Entry]bool{}, map[*store.Batch]bool{}
	for _, waiting := range book.Unfinished() {
		if seen[waiting.Batch] {
			continue
		}
		seen[waiting.Batch] = true
		s, _ := book.Submission(waiting.Batch)
		for _, ids := range s.After {
			for _, e := range book.Range(ids[0], ids[1]) {
				for ; e != nil && !needed[e]; e = book.Find(e.RetriedAs) {
					needed[e] = true
				}
			}
		}
	}
	return needed
}
