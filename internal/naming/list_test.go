package naming

import (
	"fmt"
	"strings"
	"testing"
)

var types = []string{"cpu", "cuda", "hip", "mps"}

func canonical(items []Item) string {
	words := make([]string, len(items))
	for i, item := range items {
		if words[i] = item.Identity + item.Type; item.Index >= 0 {
			words[i] += fmt.Sprint(":", item.Index, item.Part)
		}
	}
	return strings.Join(words, " ")
}

func TestParseReadsWhatPeopleType(t *testing.T) {
	for typed, want := range map[string]string{
		"cuda:1": "cuda:1", " CUDA:1\r\n": "cuda:1", "cuda: 1": "cuda:1", "gpu:1": "gpu:1", "01": "gpu:1", "MPS": "mps",
		"0,2-3": "gpu:0 gpu:2 gpu:3", "0, 2,": "gpu:0 gpu:2", "2 - 3": "gpu:2 gpu:3", "hip:0,1": "hip:0 hip:1", "cpu:0,1": "cpu:0 gpu:1",
		"cuda:1/2": "cuda:1/2", "GPU-A100c0de": "gpu-a100c0de", "3B:00.0": "0000:3b:00.0", "00000000:3B:00.0": "0000:3b:00.0",
	} {
		if items, err := ParseList([]string{typed}, types); err != nil || canonical(items) != want {
			t.Errorf("%q gives %q, %v; want %q", typed, canonical(items), err, want)
		}
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for typed, want := range map[string]string{
		"": "no device is named", ",": "no device is named", "3-1": "rising range", "-1": "rising range", "cuda:": "0 to 127",
		"128": "0 to 127", "0-1/0": "rising range", "cpi": "did you mean cpu?", strings.Repeat("0,", 9000): "longer than 16 KiB",
	} {
		if _, err := ParseList([]string{typed}, types); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", typed, err, want)
		}
	}
	for typed, want := range map[string]string{"cdua:1": "cuda:1?", "cuda0": "cuda:0?", "rocm:2": "hip:2?", "banana": "try cuda:1"} {
		if err := Mistyped(typed, types); !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", typed, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"cuda:0,2-3", "0, 2", "GPU-a1", "0000:3b:00.0", "cuda:1/0", "İ0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		_ = Mistyped(typed, types)
		items, err := ParseList([]string{typed}, types)
		if (err == nil) == (len(items) == 0) {
			t.Fatalf("%d items with the error %v", len(items), err)
		}
		for _, item := range items {
			if (item.Type == "") == (item.Identity == "") || item.Index < -1 || item.Index > maxIndex {
				t.Fatalf("%+v", item)
			}
			if id := canonical([]Item{item}); item.Type != "" && !item.Names(id, "", "", "") {
				t.Fatalf("%+v does not name %s", item, id)
			}
		}
	})
}
