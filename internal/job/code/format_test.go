package code

import (
	"maps"
	"testing"
)

func TestCodeOfFormat1Opens(t *testing.T) {
	t.Parallel()
	old, dir := Store{"testdata/v1"}, t.TempDir()
	_, err := old.Export(Saved{Manifest: old.names(manifestsDir)[0]}, dir)
	if want := (files{"train.py": "import net\n", "conf/a\nb.yaml": "lr: 1\n"}); err != nil || !maps.Equal(tree(t, dir), want) {
		t.Errorf("got %q, %v", tree(t, dir), err)
	}
}
