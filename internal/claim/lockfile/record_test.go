package lockfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func sampleRecords() []Record {
	const since = 1790000000e9
	id := func(digit string) string { return strings.Repeat(digit, idLength) }
	return []Record{
		{V: 1, ID: id("1"), Kind: Hold, Devices: []string{"GPU-aaaa", "GPU-bbbb"}, Names: []string{"cuda:0", "cuda:1"},
			Share: 20 << 30, Since: since, PID: 4121, Note: "sweep", Command: "python"},
		{V: 1, ID: id("2"), Kind: Lease, Devices: []string{"GPU-cccc"}, Names: []string{"cuda:2"},
			Since: since, Expires: since + 4*3600e9, Note: "notebook"},
		{V: 1, ID: id("3"), Kind: Wait, Devices: []string{"GPU-aaaa", "GPU-bbbb"}, Count: 2, Named: true,
			MinFree: 1 << 30, Since: since, ForLease: true},
	}
}

func stored(t testing.TB, r Record) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "v1", r.fileName()))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestVersion1IsReadAndWrittenAsStored(t *testing.T) {
	for _, want := range sampleRecords() {
		sample := stored(t, want)
		extended := strings.Replace(string(sample), "{", `{"later":{"field":[1]},`, 1)
		for _, content := range []string{string(sample), extended} {
			if got, err := decode(want.fileName(), []byte(content)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s reads as %+v, %v", content, got, err)
			}
		}
		if written, _ := json.Marshal(want); string(written)+"\n" != string(sample) {
			t.Errorf("wrote %s, want %s", written, sample)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, r := range sampleRecords() {
		f.Add(r.fileName(), stored(f, r))
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		r, err := decode(name, content)
		if err != nil {
			return
		}
		if r.V != Version || r.fileName() != name || r.Share < 0 || r.MinFree < 0 || len(r.Devices) == 0 ||
			r.Kind == Wait && (r.Count < 1 || r.Count > len(r.Devices)) {
			t.Fatalf("accepted %+v", r)
		}
		written, _ := json.Marshal(r)
		again, err := decode(name, written)
		if rewritten, _ := json.Marshal(again); err != nil || string(rewritten) != string(written) {
			t.Errorf("%s reads back as %s, %v", written, rewritten, err)
		}
	})
}
