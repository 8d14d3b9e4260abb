package keymap

import (
	"slices"
	"testing"
)

func TestTheUsersKeyWinsOverALaterDefault(t *testing.T) {
	table := Table{{Action: Quit, Keys: "q"}, {Action: Help, Keys: "?"}, {Action: "later", Keys: "J f9"}}
	for name, tc := range map[string]struct {
		keys, left []string
		refused    bool
	}{
		"neither key":     {keys: []string{"Q"}, left: []string{"J", "f9"}},
		"one key":         {keys: []string{"J"}, left: []string{"f9"}},
		"both keys":       {keys: []string{"J", "f9"}},
		"an original key": {keys: []string{"?"}, left: []string{"J", "f9"}, refused: true},
	} {
		rebound := map[string][]string{"quit": tc.keys}
		if err := table.Check(rebound); (err != nil) != tc.refused {
			t.Errorf("%s: %v", name, err)
		}
		if got := table.Bind(rebound); !slices.Equal(got.Of("later").Bound, tc.left) || !slices.Equal(got.Of(Quit).Bound, tc.keys) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
