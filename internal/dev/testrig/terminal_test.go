package testrig

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/charmbracelet/x/vt"
)

func TestTheEndOfOutputIsFoundHoweverTheReadsFall(t *testing.T) {
	tm := &Terminal{drained: make(chan struct{}), emulator: vt.NewEmulator(20, 1)}
	tm.read(iotest.OneByteReader(strings.NewReader("last words" + endMark + "too late")))
	if raw, screen := string(tm.Raw()), strings.TrimSpace(tm.Screen()); raw != "last words" || screen != raw {
		t.Errorf("it read %q, and shows %q", raw, screen)
	}
}
