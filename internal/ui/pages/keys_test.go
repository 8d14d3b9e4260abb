package pages

import (
	"slices"
	"strings"
	"testing"
)

func TestCheckKeys(t *testing.T) {
	for want, rebound := range map[string]map[string][]string{
		"":                  {"default": {"x"}, "exclude": {"d", "f5", "alt+x"}, "theme": {}},
		"harms a process":   {"kill": {"z"}},
		"bound to both":     {"lock": {"d"}},
		"cannot be rebound": {"lock": {"ctrl+c"}},
		`mean "enter"`:      {"details": {"entre"}},
		`mean "quit"`:       {"quitt": {"Q"}},
	} {
		if err := Keys().Check(rebound); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", rebound, err, want)
		}
	}
}

func TestEveryKeyIsCompleteAndItsOwn(t *testing.T) {
	if err := Keys().Check(nil); err != nil {
		t.Error(err)
	}
	if names := Keys().Names(); len(slices.Compact(slices.Clone(names))) != len(names) {
		t.Errorf("an action stands twice in %q", names)
	}
	for _, k := range allKeys() {
		if k.keys == "" || k.help == "" || k.group == "" || k.do == nil {
			t.Errorf("%s lacks a key, words or a handler", k.action)
		}
	}
}
