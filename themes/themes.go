// Package themes holds the monitor's colour themes and reads the user's own.
package themes

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
)

const (
	defaultName  = "default"
	extension    = ".toml"
	maxFileBytes = 16 << 10
)

//go:embed *.toml
var builtIn embed.FS

// Theme gives a colour to each role. A colour is "#rrggbb", a number from "0" to "255" in the
// terminal's palette, or "" for the terminal's own foreground or background.
type Theme struct {
	Name string

	Background, Selection, Border, Track               string
	Text, Muted, Accent, Good, Warning, Danger, Locked string
	// Each metric has a gradient of one or more colours, from low to high.
	Load, Memory, Temperature, Power []string
}

// Names lists the built-in themes and those in userDir/themes: the default, then the rest in order.
func Names(userDir string) []string {
	found := userFiles(userDir)
	entries, _ := builtIn.ReadDir(".") // an embedded directory is always readable
	for _, entry := range entries {
		found[canonical(entry.Name())] = ""
	}
	delete(found, defaultName)
	return append([]string{defaultName}, slices.Sorted(maps.Keys(found))...)
}

// Load returns the theme of that name. A file in userDir/themes wins over a built-in theme.
func Load(name, userDir string) (Theme, error) {
	path, isUsers := userFiles(userDir)[canonical(name)]
	if !isUsers {
		theme, err := loadBuiltIn(name)
		if errors.Is(err, fs.ErrNotExist) {
			return Theme{}, unknown(name, Names(userDir))
		}
		return theme, err
	}
	entries, err := tomlfile.Load(path, maxFileBytes)
	if err != nil {
		return Theme{}, err
	}
	theme, err := loadBuiltIn(defaultName)
	if err == nil {
		theme, err = parse(theme, entries)
	}
	if err != nil {
		return Theme{}, err
	}
	theme.Name = canonical(name)
	return theme, nil
}

func loadBuiltIn(name string) (Theme, error) {
	path := canonical(name) + extension
	file, err := builtIn.Open(path)
	if err != nil {
		return Theme{}, err
	}
	defer file.Close()
	entries, err := tomlfile.Read(file, path, maxFileBytes)
	if err != nil {
		return Theme{}, err
	}
	return parse(Theme{Name: canonical(name)}, entries)
}

func unknown(name string, names []string) error {
	return fmt.Errorf("unknown theme %q%s: choose from %s", name, text.Suggest(name, names), strings.Join(names, ", "))
}

// canonical makes "High Contrast", "high_contrast" and "high-contrast.toml" one name.
func canonical(name string) string {
	name = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), extension)
	return strings.NewReplacer(" ", "-", "_", "-").Replace(name)
}

// userFiles maps the names of the user's themes to their paths.
func userFiles(userDir string) map[string]string {
	paths := map[string]string{}
	if userDir == "" {
		return paths
	}
	dir := filepath.Join(userDir, "themes")
	entries, _ := os.ReadDir(dir) // most users have no such directory
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), extension) && name[0] != '.' && !entry.IsDir() {
			paths[canonical(name)] = filepath.Join(dir, name)
		}
	}
	return paths
}
