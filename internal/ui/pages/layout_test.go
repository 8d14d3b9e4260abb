package pages

import (
	"fmt"
	"slices"
	"testing"

	"github.com/devtop/devtop/internal/ui/canvas"
)

func TestLayoutTilesTheBodyAtEverySize(t *testing.T) {
	for gpus := range 65 {
		var s canvas.Rect
		for s.W = 1; s.W < 400; s.W += 7 {
			for s.H = 1; s.H < 130; s.H++ {
				if fault := faultOf(layOut(s, gpus+1, false), gpus+1); fault != "" {
					t.Fatalf("%d GPUs at %dx%d: %s", gpus, s.W, s.H, fault)
				}
			}
		}
	}
}

func faultOf(l layout, count int) string {
	if len(l.Panes) != count && (len(l.Panes) > 0 || l.DeviceRows.Empty()) {
		return "the devices have no place"
	}
	boxes := slices.DeleteFunc(append(l.Panes, l.Table, l.Focus, l.Processes), canvas.Rect.Empty)
	area := 0
	for i, a := range boxes {
		if len(l.Panes) == 0 && i < len(boxes)-1 {
			a.H-- // the border that it shares with the next
		}
		area += a.W * a.H
		if !l.Body.Contains(a.X, a.Y) || !l.Body.Contains(a.X+a.W-1, a.Y+a.H-1) || len(l.Panes) > 0 && a.H < minPaneHeight {
			return fmt.Sprint(a, " is outside the body or too low")
		}
		for _, b := range boxes[i+1:] {
			if a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H {
				return fmt.Sprint(a, " overlaps ", b)
			}
		}
	}
	if area != l.Body.W*l.Body.H {
		return "part of the body is unused"
	}
	return ""
}
