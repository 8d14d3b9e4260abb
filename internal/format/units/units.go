// Package units reads and prints sizes and durations the way people type them.
package units

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	gounits "github.com/docker/go-units"

	"github.com/devtop/devtop/internal/format/text"
)

// Binary size units.
const (
	KiB = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

const day = 24 * time.Hour

// squeeze drops case and spaces, unless that would join two numbers.
func squeeze(s string) string {
	words := strings.Fields(strings.ToLower(s))
	for i := 1; i < len(words); i++ {
		if last := words[i-1]; text.IsDigits(last[len(last)-1:]) && strings.ContainsAny(words[i][:1], "0123456789.") {
			return s
		}
	}
	return strings.Join(words, "")
}

// isNumber admits 20, 1.5 and .5, with at most so many digits before the point.
func isNumber(s string, digits int) bool {
	whole, _, _ := strings.Cut(s, ".")
	return len(whole) <= digits && text.IsDigits(strings.Replace(s, ".", "", 1)) && !strings.HasSuffix(s, ".")
}

// ParseSize reads 20G, 20GB, 20GiB, "20 gb" or 1.5G, all as powers of 1024.
func ParseSize(s string) (uint64, error) {
	typed := squeeze(s)
	number := strings.TrimRight(typed, "kmgtib")
	switch unit := typed[len(number):]; {
	case isNumber(number, 16) && unit == "":
		return 0, fmt.Errorf("size %q has no unit: try %sG or %sM", s, typed, typed)
	case !isNumber(number, 16) || !slices.Contains(strings.Fields("b k m g t ki mi gi ti kb mb gb tb kib mib gib tib"), unit):
		return 0, fmt.Errorf("%q is not a size: try 20G, 1.5G or 512M", s)
	case strings.HasSuffix(unit, "i"):
		typed += "b"
	}
	n, err := gounits.RAMInBytes(typed)
	if err != nil || n <= 0 || n > 1024*TiB {
		return 0, fmt.Errorf("size %q is out of range: give more than 0 and at most 1024T", s)
	}
	return uint64(n), nil
}

// ParseDuration reads 100ms, 90m, 4h, 2d or 1d12h. The result is above zero.
func ParseDuration(s string) (time.Duration, error) {
	typed := squeeze(s)
	var whole time.Duration
	number, after, hasDays := strings.Cut(typed, "d")
	if hasDays && isNumber(number, 4) && (after == "" || text.IsDigits(after[:1]) && strings.ContainsAny(after[len(after)-1:], "hms")) {
		days, _ := strconv.ParseFloat(number, 64) // it is a number
		whole, typed = time.Duration(days*float64(day)), after+"0s"
	}
	rest, err := time.ParseDuration(typed)
	if err != nil {
		if _, err := time.ParseDuration(typed + "s"); err == nil && strings.Trim(typed, "0123456789.") == "" {
			return 0, fmt.Errorf("duration %q has no unit: try %ss, %sm or %sh", s, typed, typed, typed)
		}
		return 0, fmt.Errorf("%q is not a duration: try 30s, 90m, 4h or 2d", s)
	}
	if whole+rest <= 0 {
		return 0, fmt.Errorf("duration %q is out of range: give more than zero, such as 90m", s)
	}
	return whole + rest, nil
}

// Size prints bytes in a few cells: 512K, 800M, 7.8G, 1.5T.
func Size(n uint64) string {
	switch {
	case n >= 1000*GiB:
		return strconv.FormatFloat(float64(n)/TiB, 'f', 1, 64) + "T"
	case n >= 100*GiB-GiB/20:
		return strconv.FormatUint((n+GiB/2)/GiB, 10) + "G"
	case n >= 1000*MiB:
		return strconv.FormatFloat(float64(n)/GiB, 'f', 1, 64) + "G"
	case n >= 1000*KiB:
		return strconv.FormatUint((n+MiB/2)/MiB, 10) + "M"
	case n == 0:
		return "0"
	}
	return strconv.FormatUint((n+KiB-1)/KiB, 10) + "K"
}

// Fraction prints used and total bytes in the unit of the total: 71/80G, 0.4/3.8G.
func Fraction(used, total uint64) string {
	unit := float64(GiB)
	suffix := "G"
	decimals := 0
	switch {
	case total < GiB:
		unit, suffix = MiB, "M"
	case total < 10*GiB:
		decimals = 1
	}
	return strconv.FormatFloat(float64(used)/unit, 'f', decimals, 64) + "/" +
		strconv.FormatFloat(float64(total)/unit, 'f', decimals, 64) + suffix
}

// Span prints a duration in its two largest units: 45s, 18m, 2h14m, 3d04h.
func Span(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	switch {
	case d < time.Minute:
		return strconv.Itoa(int(d/time.Second)) + "s"
	case d < time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// Typed prints a duration as ParseDuration reads it, without zero parts: 4h, 1h30m, 500ms.
func Typed(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Clock prints a time of day, with the date unless that is today's.
func Clock(t, now time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
}

// Ranges prints ascending numbers as the kernel prints CPU lists: 0-3,8.
func Ranges(numbers []int) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		part := strconv.Itoa(first)
		if numbers[i] != first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
