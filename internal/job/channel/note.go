package channel

import (
	"encoding/json"
	"errors"
	"os"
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
	var read Note
	if json.NewDecoder(file).Decode(&read) != nil {
		return note
	}
	return read
}
