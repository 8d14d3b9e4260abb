package themes

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	formatVersion = 1
	maxStops      = 8
)

// reader takes one TOML value. The library adds the value's line to the error it returns.
type reader func(value any) error

func (r reader) UnmarshalTOML(value any) error { return r(value) }

// parse reads a theme file. Roles that it leaves out come from its base, or else from fallback.
func parse(content, fallback string) (Theme, error) {
	var values map[string]toml.Primitive
	meta, err := toml.Decode(content, &values)
	if err != nil {
		return Theme{}, located(err)
	}
	var theme Theme
	if fallback != "" {
		if theme, err = loadBuiltIn(fallback); err != nil {
			return Theme{}, err
		}
	}
	readers := theme.readers()
	// These two come first wherever they stand, since they say how to read the rest.
	early := []string{"base", "version"}
	keys := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(keys, func(a, b string) int {
		return slices.Index(early, canonical(b)) - slices.Index(early, canonical(a))
	})
	for _, key := range keys {
		read, known := readers[canonical(key)]
		if !known {
			read = func(any) error {
				return fmt.Errorf("unknown role %q%s", key, text.Suggest(key, slices.Sorted(maps.Keys(readers))))
			}
		}
		if err := meta.PrimitiveDecode(values[key], &read); err != nil {
			return Theme{}, located(err)
		}
	}
	return theme, nil
}

func located(err error) error {
	if fault, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("line %d: %s", fault.Position.Line, fault.Message)
	}
	return err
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
