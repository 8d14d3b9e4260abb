package units

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestParseSize(t *testing.T) {
	for typed, want := range map[string]uint64{
		"20G": 20 * GiB, "20GB": 20 * GiB, "20GiB": 20 * GiB, "20Gi": 20 * GiB, "20 gb": 20 * GiB, " 20g\r\n": 20 * GiB,
		"1.5G": 1536 * MiB, ".5g": 512 * MiB, "512M": 512 * MiB, "4k": 4096, "7B": 7, "1024T": 1024 * TiB,
	} {
		if got, err := ParseSize(typed); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"20": "try 20G or 20M", "": "not a size", "G": "not a size", "-1G": "not a size", "1,5G": "not a size",
		"2 0G": "not a size", "1e3G": "not a size", "NaNG": "not a size", "20X": "not a size",
		"0G": "out of range", "0.1B": "out of range", "1025T": "out of range", "999999999999999T": "out of range",
	} {
		if got, err := ParseSize(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q) = %d, %v; want an error with %q", typed, got, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"100ms": 100 * time.Millisecond, "90m": 90 * time.Minute, "4H": 4 * time.Hour, " 4 h ": 4 * time.Hour,
		"1h 30m": 90 * time.Minute, "2d": 2 * day, "0.5d": 12 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := ParseDuration(typed); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"4": "try 4s, 4m or 4h", "": "not a duration", "soon": "not a duration", "1 2h": "not a duration",
		"1d12": "not a duration", "1d1h2": "not a duration", "1d-1h": "not a duration", "99999999h": "not a duration",
		"0": "out of range", "0d": "out of range", "-4h": "out of range", "9999d2562047h": "out of range",
	} {
		if got, err := ParseDuration(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDuration(%q) = %v, %v; want an error with %q", typed, got, err, want)
		}
	}
}

func TestPrinting(t *testing.T) {
	noon := time.Date(2026, 3, 5, 12, 0, 0, 0, time.Local)
	for _, c := range [][2]string{
		{Size(0), "0"}, {Size(1), "1K"}, {Size(800 * MiB), "800M"}, {Size(8000 * MiB), "7.8G"},
		{Size(100*GiB - 1), "100G"}, {Size(141 * GiB), "141G"}, {Size(1536 * GiB), "1.5T"},
		{Fraction(71*GiB, 80*GiB), "71/80G"}, {Fraction(400*MiB, 3900*MiB), "0.4/3.8G"}, {Fraction(MiB, 512*MiB), "1/512M"},
		{Span(-time.Second), "0s"}, {Span(45 * time.Second), "45s"}, {Span(59900 * time.Millisecond), "1m"},
		{Span(134 * time.Minute), "2h14m"}, {Span(76 * time.Hour), "3d04h"},
		{Typed(4 * time.Hour), "4h"}, {Typed(90 * time.Minute), "1h30m"}, {Typed(10 * time.Second), "10s"},
		{Clock(noon.Add(time.Hour), noon), "13:00"}, {Clock(noon.Add(day), noon), "Mar 6 12:00"},
		{Ranges(nil), ""}, {Ranges([]int{0, 1, 2, 3, 8, 10, 11}), "0-3,8,10-11"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"20G", "1.5 GiB", "20", ".5t", "999999999999999T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		n, err := ParseSize(typed)
		if err != nil {
			return
		}
		for _, same := range []string{strconv.FormatUint(n, 10) + "B", " " + strings.ToUpper(typed) + "\r\n"} {
			if again, err := ParseSize(same); again != n || n == 0 {
				t.Errorf("%q is %d, but %q is %d, %v", typed, n, same, again, err)
			}
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"90m", "1d12h", "1d12", "0.5 D", "9999d2562047h", "1µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		d, err := ParseDuration(typed)
		if err != nil {
			return
		}
		if again, err := ParseDuration(Typed(d)); again != d || d <= 0 {
			t.Errorf("%q is %v, but %q is %v, %v", typed, d, Typed(d), again, err)
		}
		if last := strings.TrimSpace(typed); strings.ContainsAny(last[len(last)-1:], "0123456789.") {
			t.Errorf("%q ends without a unit, yet reads as %v", typed, d)
		}
	})
}
