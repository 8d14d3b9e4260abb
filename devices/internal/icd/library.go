package icd

import (
	"bytes"
	"errors"
	"fmt"
)

// Library is a loaded loader.
type Library struct {
	handle  uintptr
	missing []error
}

// Bind makes the function that target points to call the C function of that name.
func (l *Library) Bind(target any, name string) {
	if err := bind(l.handle, target, name); err != nil {
		l.missing = append(l.missing, fmt.Errorf("the loader has no %s", name))
	}
}

// Err says which functions Bind did not find.
func (l *Library) Err() error { return errors.Join(l.missing...) }

// Text returns the C string at the start of a buffer, without the spaces that drivers pad it with.
func Text(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(bytes.TrimSpace(text))
}
