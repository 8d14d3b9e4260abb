package tui

import (
	"strings"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// footer draws the last line: a question, else the outcome of an action, else the keys that apply.
func (v *view) footer() {
	whole := v.all.Sub(v.layout.Footer)
	line := whole.Line(1, 0, whole.W-2)
	switch {
	case v.Prompt != nil:
		prompt(line, v.Prompt)
	case v.Notice.Text != "":
		v.notice()
	default:
		hints(line, v.withKeys(append(v.replayHints(), v.Page().Hints(v.State)...)), v.withKeys(standingHints))
	}
}

// notice covers the lines above the footer too if it is long, since the end of an error says what to do.
func (v *view) notice() {
	const maxLines = 4
	lines, style := screen.Wrap(v.Notice.Text, v.Width-4), draw.Toned(v.Notice.Tone)
	_, bottom := v.all.Bounds().CutBottom(min(len(lines), maxLines, max(v.Height/4, v.layout.Footer.H)))
	area := v.all.Sub(bottom)
	area.Fill(' ', draw.Plain)
	mark := '·'
	switch v.Notice.Tone {
	case screen.Good:
		mark = '✓'
	case screen.Danger:
		mark = '✗'
	}
	area.Put(1, 0, mark, draw.Bold(style))
	for y, line := range lines[:area.H] {
		if y == area.H-1 {
			line = strings.Join(lines[y:], " ")
		}
		if end := area.Text(3, y, line, style); len(lines) == 1 && area.W-end > 20 {
			hints(area.Line(end, 0, area.W-end-1), nil, v.withKeys(standingHints))
		}
	}
}

// standingHints are always on screen.
var standingHints = []screen.Hint{{Action: keymap.Help, Does: "help"}, {Action: keymap.Quit, Does: "quit"}}

type keyHint struct{ Key, Does string }

// withKeys gives each hint its key, and leaves out the actions that have none or are off.
func (v *view) withKeys(hints []screen.Hint) []keyHint {
	shown := make([]keyHint, 0, len(hints))
	for _, h := range hints {
		if b := v.Keys.Of(h.Action); len(b.Bound) > 0 && (!v.ReadOnly || b.Risk == keymap.Safe) {
			key := b.Bound[0]
			if key == "right" {
				key = "→"
			}
			shown = append(shown, keyHint{key, h.Does})
		}
	}
	return shown
}

// hints draws the standing ones at the right, and at the left as many of the others as fit.
func hints(line canvas.Area, others, standing []keyHint) {
	width := func(h keyHint) int { return canvas.Width(h.Key) + 1 + len(h.Does) }
	put := func(x int, h keyHint) int {
		return line.Text(line.Text(x, 0, h.Key, draw.Bold(draw.Accent))+1, 0, h.Does, draw.Muted)
	}
	left, right := 0, line.W
	for i := len(standing) - 1; i >= 0 && right >= width(standing[i]); i-- {
		right -= width(standing[i])
		put(right, standing[i])
		right -= 2
	}
	for _, h := range others {
		if left+width(h) > right {
			break
		}
		left = put(left, h) + 2
	}
}

func prompt(line canvas.Area, p *screen.Prompt) {
	if p.Cursor < 0 {
		end := line.Right(line.W, 0, " "+p.Hint, draw.Bold(draw.Plain))
		line.Line(0, 0, end).Text(0, 0, p.Label, draw.Bold(draw.Toned(screen.Danger)))
		return
	}
	x := line.Line(0, 0, line.W*2/3).Text(0, 0, p.Label, draw.Bold(draw.Accent)) + 1
	runes := []rune(p.Value)
	start := 0
	for start < p.Cursor && x+canvas.Width(string(runes[start:p.Cursor])) >= line.W {
		start++
	}
	cursor := line.Text(x, 0, string(runes[start:p.Cursor]), draw.Plain)
	end := line.Text(cursor, 0, string(runes[p.Cursor:]), draw.Plain)
	line.Line(cursor, 0, 1).Restyle(func(canvas.Style) canvas.Style { return canvas.Style{Reverse: true} })
	if p.Fault != "" {
		line.Text(end+2, 0, p.Fault, draw.Toned(screen.Danger))
	} else {
		line.Text(end+2, 0, p.Hint, draw.Muted)
	}
}

func (v *view) replayHints() []screen.Hint {
	if v.Replay == nil {
		return nil
	}
	pause := screen.Hint{Action: "pause", Does: "pause"}
	if v.Replay.Paused {
		pause.Does = "play"
	}
	return []screen.Hint{
		pause, {Action: "step_forward", Does: "step"}, {Action: "minute_forward", Does: "minute"},
		{Action: "hour_forward", Does: "hour"}, {Action: "faster", Does: "faster"}, {Action: "go_to", Does: "go to"},
	}
}
