package apple

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

// object holds the properties of one entry of the registry, with their values as ioreg prints them.
type object map[string]string

// parseRegistry returns the first accelerator in ioreg's tree, and the entries after it.
func parseRegistry(listing string) (accelerator object, clients []object) {
	var objects []object
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(strings.TrimLeft(line, " |"))
		if strings.HasPrefix(line, "+-o ") {
			objects = append(objects, object{})
		} else if key, value, found := strings.Cut(line, `" = `); found && len(objects) > 0 {
			objects[len(objects)-1][strings.TrimPrefix(key, `"`)] = value
		}
	}
	if len(objects) == 0 {
		return nil, nil
	}
	return objects[0], objects[1:]
}

func (o object) text(key string) string { return strings.Trim(o[key], `<>"`) }

// creator reads a value like "pid 440, WindowServer".
func (o object) creator() (pid int, name string, ok bool) {
	digits, name, _ := strings.Cut(strings.TrimPrefix(o.text("IOUserClientCreator"), "pid "), ", ")
	pid, err := strconv.Atoi(digits)
	return pid, name, err == nil && pid > 0
}

// member returns a number from a dictionary like {"a"=1,"b"=2}. Keys are matched whole, since
// "In use system memory (driver)" stands beside "In use system memory".
func member(dictionary, key string) devices.Reading[uint64] {
	_, rest, _ := strings.Cut(dictionary, `"`+key+`"=`)
	return number(rest)
}

func sumMembers(dictionaries, key string) (sum uint64) {
	for dictionary := range strings.SplitSeq(dictionaries, "}") {
		sum += member(dictionary, key).Or(0)
	}
	return sum
}

func percent(dictionary, key string) devices.Reading[float64] {
	value, known := member(dictionary, key).Get()
	return fill.Percent(float64(value), known)
}

// number reads the value at the start of s. ioreg prints negative numbers as huge ones.
func number(s string) devices.Reading[uint64] {
	if end := strings.IndexAny(s, ",}"); end >= 0 {
		s = s[:end]
	}
	value, err := strconv.ParseUint(s, 10, 63)
	return devices.KnownIf(value, err == nil)
}
