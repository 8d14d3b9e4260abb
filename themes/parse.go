package themes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
)

const (
	formatVersion = 1
	maxStops      = 8
)

// reader takes one value of a theme file.
type reader func(value any) error

// parse reads a theme file's entries. Roles that it leaves out keep their colour in theme, or take its base's.
func parse(theme Theme, entries []tomlfile.Entry) (Theme, error) {
	readers := theme.readers()
	// These two come first wherever they stand, since they say how to read the rest.
	early := []string{"base", "version"}
	slices.SortStableFunc(entries, func(a, b tomlfile.Entry) int {
		return cmp.Or(slices.Index(early, b.Name)-slices.Index(early, a.Name), cmp.Compare(a.Typed, b.Typed))
	})
	for _, entry := range entries {
		read, known := readers[entry.Name]
		if !known {
			return Theme{}, entry.Errorf("unknown role %q%s", entry.Typed, text.Suggest(entry.Typed, slices.Sorted(maps.Keys(readers))))
		}
		if err := entry.Read(read); err != nil {
			return Theme{}, err
		}
	}
	return theme, nil
}

func (t *Theme) readers() map[string]reader {
	return map[string]reader{
		"version": readVersion, "base": t.readBase,
		"background": single(&t.Background), "selection": single(&t.Selection),
		"border": single(&t.Border), "track": single(&t.Track),
		"text": single(&t.Text), "muted": single(&t.Muted), "accent": single(&t.Accent),
		"good": single(&t.Good), "warning": single(&t.Warning), "danger": single(&t.Danger), "locked": single(&t.Locked),
		"load": gradient(&t.Load), "memory": gradient(&t.Memory),
		"temperature": gradient(&t.Temperature), "power": gradient(&t.Power),
	}
}

func readVersion(value any) error {
	if strings.TrimSpace(fmt.Sprint(value)) != strconv.Itoa(formatVersion) {
		return fmt.Errorf("this devtop reads themes of version %d, not %v", formatVersion, value)
	}
	return nil
}

func (t *Theme) readBase(value any) error {
	name := fmt.Sprint(value)
	base, err := loadBuiltIn(name)
	if err != nil {
		return unknown(name, Names(""))
	}
	*t = base
	return nil
}

func single(into *string) reader {
	return func(value any) (err error) {
		*into, err = colour(value)
		return err
	}
}

func gradient(into *[]string) reader {
	return func(value any) (err error) {
		stops, isList := value.([]any)
		if !isList {
			stops = []any{value}
		}
		if len(stops) == 0 || len(stops) > maxStops {
			return fmt.Errorf("a gradient has 1 to %d colours, not %d", maxStops, len(stops))
		}
		*into = make([]string, len(stops))
		for i := 0; i < len(stops) && err == nil; i++ {
			(*into)[i], err = colour(stops[i])
		}
		return err
	}
}

func colour(value any) (string, error) {
	typed := strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
	if typed == "none" {
		return "", nil
	}
	if n, err := strconv.ParseUint(typed, 10, 8); err == nil && len(typed) <= 3 {
		return strconv.FormatUint(n, 10), nil
	}
	if digits, ok := strings.CutPrefix(typed, "#"); ok && strings.Trim(digits, "0123456789abcdef") == "" {
		switch len(digits) {
		case 3:
			return string([]byte{'#', digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]}), nil
		case 6:
			return typed, nil
		}
	}
	return "", fmt.Errorf(`%q is not a colour: try "#5fafff", a number from 0 to 255, or "none"`, typed)
}
