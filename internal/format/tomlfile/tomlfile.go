// Package tomlfile reads the TOML files that people write by hand: settings and themes.
// Names match however they are spelled, and every error gives the file and the line.
package tomlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Entry is one name and its value.
type Entry struct {
	// Typed is the name as the file spells it, and Name as the documentation does.
	Typed, Name string

	file  *file
	key   toml.Key
	value toml.Primitive
}

type file struct {
	path string
	meta toml.MetaData
}

// Load returns the top-level entries of the file at path, which may be maxBytes long.
func Load(path string, maxBytes uint64) ([]Entry, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return Read(opened, path, maxBytes)
}

// Read is Load for a file that is already open.
func Read(from io.Reader, path string, maxBytes uint64) ([]Entry, error) {
	content, err := io.ReadAll(io.LimitReader(from, int64(maxBytes)+1))
	if err != nil {
		return nil, err
	}
	if uint64(len(content)) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %s", path, units.Size(maxBytes))
	}
	// A byte order mark may say UTF-16. Bytes that are not UTF-8 become U+FFFD, which only a comment may hold.
	if content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &file{path: path}
	var values map[string]toml.Primitive
	if f.meta, err = toml.Decode(string(content), &values); err != nil {
		return nil, f.locate(err)
	}
	return f.entries(nil, values), nil
}

// entries returns the values directly below a table, in the file's order.
func (f *file) entries(table toml.Key, values map[string]toml.Primitive) []Entry {
	var entries []Entry
	listed, depth := map[string]bool{}, len(table)
	for _, key := range f.meta.Keys() {
		if len(key) > depth && slices.Equal(key[:depth], table) && !listed[key[depth]] {
			typed := key[depth]
			listed[typed] = true
			entries = append(entries, Entry{typed, Canonical(typed), f, key[:depth+1], values[typed]})
		}
	}
	return entries
}

// reader takes one value. The library adds the value's line to the error that it returns.
type reader func(value any) error

func (r reader) UnmarshalTOML(value any) error {
	if _, isTable := value.(map[string]any); !isTable && strings.Contains(fmt.Sprint(value), "\ufffd") {
		return errors.New("the value is not valid text: save the file as UTF-8")
	}
	return r(value)
}

// Read passes the value to read, and puts the file and the line before its error.
func (e Entry) Read(read func(value any) error) error {
	return e.file.locate(e.file.meta.PrimitiveDecode(e.value, new(reader(read))))
}

// Errorf returns an error at the entry's line.
func (e Entry) Errorf(format string, args ...any) error {
	return e.Read(func(any) error { return fmt.Errorf(format, args...) })
}

// Table returns the entries below e. If e is no table, the error shows the example of a line.
func (e Entry) Table(example string) ([]Entry, error) {
	err := e.Read(func(value any) error {
		if _, isTable := value.(map[string]any); !isTable {
			return fmt.Errorf("%s: write it as a table: [%[1]s], then lines such as %s", e.Name, example)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var values map[string]toml.Primitive
	if err := e.file.meta.PrimitiveDecode(e.value, &values); err != nil {
		return nil, e.file.locate(err)
	}
	return e.file.entries(e.key, values), nil
}

func (f *file) locate(err error) error {
	parseErr, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return err
	}
	where := f.path
	if parseErr.Position.Line > 0 { // a table that is only implied has no line
		where += fmt.Sprintf(", line %d", parseErr.Position.Line)
	}
	return errors.New(text.Clean(where + ": " + text.Clip(parseErr.Message, 400)))
}

// Canonical spells a name as the documentation does.
func Canonical(name string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(name)))
}
