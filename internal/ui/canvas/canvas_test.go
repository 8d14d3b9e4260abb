package canvas

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

var testPalette = &Palette{Fg: []string{"", "31", "38;5;75"}, Bg: []string{"", "44", "48;5;236"}}

func TestTextIsClippedByCells(t *testing.T) {
	for text, want := range map[string]string{
		"abc":         "|abc  |",
		"abcde":       "|abcde|",
		"abcdef":      "|abcd…|",
		"宽宽宽":         "|宽宽…|",
		"a宽宽b":        "|a宽 …|",
		"e\u0301x":    "|e\u0301x   |",
		"\x1b[1m\xff": "|?[1m\ufffd|",
		"a\nb":        "|a b  |",
	} {
		var c Canvas
		all := c.Reset(7, 1, testPalette)
		all.Text(0, 0, "|     |", Style{})
		all.Line(1, 0, 5).Text(0, 0, text, Style{})
		if got := c.String(); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func scribble(a Area, random *rand.Rand) {
	words := []string{"load", "  ", "━━╸··", "宽字", "⣿⣀", "100%", "a b"}
	for range 12 {
		style := Style{Fg: Ink(random.IntN(3)), Bg: Ink(random.IntN(3)), Bold: random.IntN(3) == 0, Reverse: random.IntN(5) == 0}
		a.Line(random.IntN(a.W+2)-1, random.IntN(a.H+2)-1, random.IntN(a.W)).Text(0, 0, words[random.IntN(len(words))], style)
	}
}

// The reference is a second terminal that is sent each frame whole, by the other code path.
func TestDiffsLeaveATerminalShowingTheFrame(t *testing.T) {
	const width, height = 20, 4
	random := rand.New(rand.NewPCG(1, 2))
	patched, whole := vt.NewEmulator(width, height), vt.NewEmulator(width, height)
	_, _ = patched.WriteString(ansi.ResetModeAutoWrap)
	shown, slides := new(Canvas), 0
	for round := range 500 {
		next := new(Canvas)
		area := next.Reset(width, height, testPalette)
		if round%10 != 0 {
			copy(next.cells, shown.cells)
		}
		if round%3 == 0 {
			scribble(area, random)
		} else {
			graph(area.Line(2, round/30%height, 10+round/10%10), round)
		}
		diff := next.AppendDiff(nil, shown)
		slides += strings.Count(string(diff), ansi.DeleteCharacter(1))
		_, _ = patched.Write(diff)
		_, _ = whole.WriteString(ansi.ResetInitialState + ansi.ResetModeAutoWrap + strings.ReplaceAll(next.String(), "\n", "\r\n"))
		for y := range height {
			for x := range width {
				got, want := *patched.CellAt(x, y), *whole.CellAt(x, y)
				if want.Content == " " && !next.line(y)[x].style.Reverse {
					got.Style.Fg, got.Style.Attrs = want.Style.Fg, want.Style.Attrs // neither shows on a space
				}
				if !got.Equal(&want) {
					t.Fatalf("round %d, cell %d,%d: got %+v, want %+v after %q", round, x, y, got, want, diff)
				}
			}
		}
		shown = next
	}
	if slides < 10 {
		t.Errorf("only %d slides were tried", slides)
	}
}

// graph moves one cell to the left at each step.
func graph(a Area, step int) {
	for x := range a.W {
		a.Put(x, 0, 0x2800+rune(x+step)%256, Style{Fg: 2, Bg: 1})
	}
}

func TestAGraphThatMovesCostsItsNewCell(t *testing.T) {
	var old, next Canvas
	graph(old.Reset(80, 24, testPalette).Line(10, 5, 40), 0)
	graph(next.Reset(80, 24, testPalette).Line(10, 5, 40), 1)
	if got, want := string(next.AppendDiff(nil, &old)), "\x1b[6;11H\x1b[P\x1b[39C\x1b[@\x1b[38;5;75;44m\u2828\x1b[m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyChangesAreSent(t *testing.T) {
	var old, next Canvas
	old.Reset(80, 24, testPalette).Text(10, 5, "load 41%", Style{Fg: 1})
	area := next.Reset(80, 24, testPalette)
	area.Text(10, 5, "load 41%", Style{Fg: 1})
	if diff := next.AppendDiff(nil, &old); len(diff) > 0 {
		t.Errorf("the same frame costs %q", diff)
	}
	area.Text(15, 5, "52", Style{Fg: 1})
	if got, want := string(next.AppendDiff(nil, &old)), "\x1b[6;16H\x1b[31m52\x1b[m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
