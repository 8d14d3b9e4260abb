package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// WriteNote leaves a note under a name for this user's other processes. A note is never more than a
// hint, and one that is read while it is written looks absent.
func WriteNote[Note any](c Channel, name string, note Note) error {
	file, err := c.open(name+".json", os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	// Written over the old one, which works on a full disk. Readers stop at its end.
	return errors.Join(json.NewEncoder(file).Encode(note), file.Close())
}

// ReadNote returns the note with that name, or the zero value.
func ReadNote[Note any](c Channel, name string) (note Note) {
	file, err := c.open(name+".json", os.O_RDONLY)
	if err != nil {
		return note
	}
	defer file.Close()
	if json.NewDecoder(file).Decode(&note) != nil {
		return *new(Note)
	}
	return note
}

// notifiers is how many notify commands may run at once.
const notifiers = 4

const eventPrefix = "ended-"

// Deliver notes that these jobs have ended, and calls tell for them and for any that others have
// noted. If enough processes are telling already, it leaves that to them and returns at once.
func (c Channel) Deliver(ids []int, tell func(id int)) {
	for _, id := range ids {
		if note, err := c.open(eventPrefix+strconv.Itoa(id), os.O_WRONLY|os.O_CREATE); err == nil {
			_ = note.Close()
		}
	}
	// Whoever gives a turn back looks again, so no note is left by one who found none free.
	for len(c.undelivered()) > 0 {
		var turn *os.File
		for i := 0; i < notifiers && turn == nil; i++ {
			turn, _ = c.flock("notify-"+strconv.Itoa(i)+".lock", unix.LOCK_NB)
		}
		if turn == nil {
			return
		}
		taken := 0
		for _, id := range c.undelivered() {
			if os.Remove(filepath.Join(c.link(), eventPrefix+strconv.Itoa(id))) == nil {
				taken++
				tell(id)
			}
		}
		if _ = turn.Close(); taken == 0 {
			time.Sleep(100 * time.Millisecond) // they were another's, or cannot be removed
			if _, err := c.existingDir(); err != nil {
				return
			}
		}
	}
}

func (c Channel) undelivered() (ids []int) {
	files, _ := os.ReadDir(c.link()) // with the directory, its notes have gone
	for _, file := range files {
		if number, found := strings.CutPrefix(file.Name(), eventPrefix); found {
			id, _ := strconv.Atoi(number)
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
