// Package naming reads and writes lists of devices, and names the labels that decisions depend on.
package naming

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	maxIndex       = 127
	maxTypedBytes  = 16 << 10
	shortestPrefix = 4
	hint           = "try cuda:1, 1, 0,2-3, cpu, a UUID or a PCI address"
)

// AnyGPU is the type of "gpu:1" and of a bare number.
const AnyGPU = "gpu"

// Item is one device of a list. Either Type or Identity is set.
type Item struct {
	Typed string
	Type  string
	Index int    // -1 if none was given
	Part  string // "/0" for a MIG instance
	// Identity is a lower-case UUID prefix or PCI address, or a word that is neither.
	Identity string
	// IsKey says that Identity is a device's whole key, exactly as given to [Key].
	IsKey bool
}

// keyMark cannot be typed, since no argument of a program can hold it.
const keyMark = "\x00"

// Key returns a name that means the device with that key, even if the key reads like another
// name, as "1" does. It must be the only word of its list.
func Key(key string) string { return keyMark + key }

// Names reports whether the item means the device with that ID, key, PCI address and parent.
// The caller has replaced the type [AnyGPU] by the machine's own.
func (item Item) Names(id, key, pciAddress, parent string) bool {
	if item.Identity != "" {
		key = strings.ToLower(key)
		_, uuid, _ := strings.Cut(key, "-")
		return parent == "" && item.Identity == pciAddress ||
			uuid != "" && (strings.HasPrefix(key, item.Identity) || strings.HasPrefix(uuid, item.Identity))
	}
	name, part, _ := strings.Cut(id, "/")
	kind, digits, _ := strings.Cut(name, ":")
	index, _ := parseIndex(digits) // a device without a number answers to 0
	return item.Type == kind && (item.Index < 0 || item.Index == index) && part == strings.TrimPrefix(item.Part, "/")
}

// ParseList reads words such as "CUDA:1", "gpu:1", "0, 2-3" and "cuda:0,1", given the known type names.
func ParseList(words, types []string) ([]Item, error) {
	typed := strings.Join(words, ",")
	if key, isKey := strings.CutPrefix(typed, keyMark); isKey && key != "" {
		return []Item{{Typed: key, Index: -1, Identity: key, IsKey: true}}, nil
	}
	if len(typed) > maxTypedBytes {
		return nil, fmt.Errorf("the list of devices is longer than %d KiB", maxTypedBytes>>10)
	}
	typed = strings.NewReplacer(" : ", ":", " :", ":", ": ", ":", " - ", "-", ",", " ").Replace(strings.Join(strings.Fields(typed), " "))
	known := append([]string{AnyGPU}, types...)
	var items []Item
	lastType := AnyGPU
	for word := range strings.FieldsSeq(typed) {
		more, err := parseWord(word, lastType, known)
		if err != nil {
			return nil, err
		}
		if items = append(items, more...); more[0].Index >= 0 && more[0].Type != "cpu" {
			lastType = more[0].Type
		}
	}
	if len(items) == 0 {
		return nil, errors.New("no device is named: " + hint)
	}
	return items, nil
}

func parseWord(word, lastType string, types []string) ([]Item, error) {
	lower := strings.ToLower(word)
	name, numbers, hasColon := strings.Cut(lower, ":")
	for _, known := range types {
		if name == known && !hasColon {
			return []Item{{Typed: word, Type: name, Index: -1}}, nil
		} else if name == known {
			return parseNumbers(word, name, numbers)
		}
	}
	if len(lower) < len("000-0000") && strings.Trim(lower, "0123456789-/") == "" {
		return parseNumbers(word, lastType, lower)
	}
	if address, ok := PCIAddress(lower); ok {
		return []Item{{Typed: word, Index: -1, Identity: address}}, nil
	}
	if len(lower) < shortestPrefix {
		return nil, Mistyped(word, types)
	}
	return []Item{{Typed: word, Index: -1, Identity: lower}}, nil
}

// Mistyped returns the error for a word that names no device, with the likely correction.
func Mistyped(word string, types []string) error {
	name := strings.TrimRight(strings.ToLower(word), "0123456789:-_ ")
	near := text.Nearest(name, types)
	if alias, found := map[string]string{"rocm": "hip", "amd": "hip", "nvidia": "cuda", "tpu": "xla", "npu": "privateuseone"}[name]; found {
		near = alias
	}
	if near == "" {
		return fmt.Errorf("%q is not a device: %s", word, hint)
	}
	if index := strings.TrimLeft(strings.ToLower(word)[len(name):], ":-_ "); index != "" {
		near += ":" + index
	}
	return fmt.Errorf("%q is not a device: did you mean %s?", word, near)
}

func parseNumbers(word, kind, numbers string) ([]Item, error) {
	numbers, part, isPart := strings.Cut(numbers, "/")
	from, to, isRange := strings.Cut(numbers, "-")
	if !isRange {
		to = from
	}
	first, firstOK := parseIndex(from)
	last, lastOK := parseIndex(to)
	instance, instanceOK := parseIndex(part)
	if !firstOK || !lastOK || first > last || isPart && (isRange || !instanceOK) {
		return nil, fmt.Errorf("%q is not a device number from 0 to %d, or a rising range: %s", word, maxIndex, hint)
	}
	var items []Item
	for index := first; index <= last; index++ {
		item := Item{Typed: word, Type: kind, Index: index}
		if isPart {
			item.Part = "/" + strconv.Itoa(instance)
		}
		items = append(items, item)
	}
	return items, nil
}

func parseIndex(digits string) (int, bool) {
	n, err := strconv.ParseUint(digits, 10, 8)
	return int(n), err == nil && n <= maxIndex
}

// PCIAddress converts 3b:00.0 and 00000000:3b:00.0 to the kernel's form.
func PCIAddress(word string) (string, bool) {
	if strings.Count(word, ":") == 1 {
		word = "0:" + word
	}
	var domain, bus, device, function uint32
	n, _ := fmt.Sscanf(word+"\n", "%x:%x:%x.%x\n", &domain, &bus, &device, &function)
	address := fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
	return address, n == 4 && strings.Trim(word, "0123456789abcdef:.") == ""
}
