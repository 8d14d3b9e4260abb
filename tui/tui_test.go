package tui

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/themes"
)

// everyVerdict has one GPU for each of screen.Verdicts, in that order.
func everyVerdict() devices.Snapshot {
	changes := []func(d *devices.Status){
		func(*devices.Status) {},
		func(d *devices.Status) { screentest.Lock(d, screentest.Viewer, devices.ClaimLease, "") },
		func(d *devices.Status) { screentest.Lock(d, "usera", devices.ClaimLease, "") },
		func(d *devices.Status) {
			screentest.Lock(d, "usera", devices.ClaimLease, "")
			d.Mismatch = devices.MismatchIdle
		},
		func(d *devices.Status) {
			screentest.Lock(d, "usera", devices.ClaimLease, "")
			d.Mismatch, d.Intruders = devices.MismatchIntruder, []string{"userb"}
		},
		func(d *devices.Status) { d.State = devices.StateInUse },
		func(d *devices.Status) { d.State = devices.StateExcluded },
		func(d *devices.Status) { d.State = devices.StateMasked },
		func(d *devices.Status) { d.State = devices.StateSplit },
		func(d *devices.Status) { d.State = devices.StateUnknown },
		func(d *devices.Status) { d.Health = devices.HealthDegraded },
		func(d *devices.Status) { d.Health = devices.HealthStale },
		func(d *devices.Status) { d.Health = devices.HealthLost },
	}
	s := screentest.Idle(len(changes), 90)
	for i, change := range changes {
		change(&s.Devices[i+1])
	}
	return s
}

func TestEveryStateIsToldApartWithoutColour(t *testing.T) {
	t.Parallel()
	host := hostWith("alpha", everyVerdict())
	for _, skin := range []*Skin{noColour, asciiOnly} {
		table := ansi.Strip(styled(stateOf(host), 100, 30, skin))
		column := utf8.RuneCountInString(strings.Split(wantLine(t, table, "STATE"), "STATE")[0])
		var symbols, words []string
		for i := range screen.Verdicts() {
			state := []rune(wantLine(t, table, "cuda:"+strconv.Itoa(i)+" "))[column:]
			if symbol, word := string(state[0]), string(state[2:len(state)-2]); slices.Contains(symbols, symbol) || slices.Contains(words, word) {
				t.Errorf("cuda:%d looks like an earlier one:\n%s", i, table)
			} else {
				symbols, words = append(symbols, symbol), append(words, word)
			}
		}
		wantLine(t, ansi.Strip(styled(stateOf(host, host), 120, 10, skin)), "alpha", strings.Join(symbols, " "))
	}
	panes := frameOf(stateOf(host), 240, 70)
	for i, verdict := range screen.Verdicts() {
		if !regexp.MustCompile(`cuda:` + strconv.Itoa(i) + ` [^╮]* ` + regexp.QuoteMeta(string(verdict.Symbol)+" "+verdict.Word) + ` ─╮`).MatchString(panes) {
			t.Errorf("cuda:%d is not %q:\n%s", i, verdict.Word, panes)
		}
	}
}

func TestASCIIHasNoHighByte(t *testing.T) {
	t.Parallel()
	for _, host := range []*screen.Host{busyHost(8), busyHost(0), serverHost(), trainingHost(40), hostWith("", everyVerdict()), {}} {
		for name, state := range everyPage(host) {
			for _, size := range [][2]int{{30, 8}, {80, 24}, {200, 60}} {
				frame := styled(state, size[0], size[1], asciiOnly)
				if i := strings.IndexFunc(frame, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
					t.Errorf("%s at %v has %q", name, size, []rune(frame[i:])[0])
				}
			}
		}
	}
}

func TestColoursStayWithinWhatTheTerminalHas(t *testing.T) {
	t.Parallel()
	for _, name := range themes.Names("") {
		theme, err := themes.Load(name, "")
		if err != nil {
			t.Fatal(err)
		}
		for profile, allowed := range map[termenv.Profile]string{
			termenv.Ascii:   `1|22|7|27|`,
			termenv.ANSI:    `1|22|7|27|[349][0-79]|10[0-7]|`,
			termenv.ANSI256: `1|22|7|27|[349][0-79]|[34]8;5;\d+|`,
		} {
			frame := styled(stateOf(hostWith("", screentest.Shared(8, 0))), 80, 24, NewSkin(theme, profile, false))
			rest := regexp.MustCompile(`\x1b\[((`+allowed+`);)*(`+allowed+`)m`).ReplaceAllString(frame, "")
			if i := strings.Index(rest, "\x1b"); i >= 0 {
				t.Errorf("%s with %s sends %.24q", name, profile.Name(), rest[i:])
			}
			if coloured := regexp.MustCompile(`[\[;]3\d[;m]|[\[;]9\d[;m]`).MatchString(frame); coloured == (profile == termenv.Ascii) {
				t.Errorf("%s with %s: coloured is %v", name, profile.Name(), coloured)
			}
		}
	}
}

// luminance follows WCAG 2, for a colour as it is sent to the terminal.
func luminance(t *testing.T, parameters string) float64 {
	t.Helper()
	var numbers []uint32
	for field := range strings.SplitSeq(parameters, ";") {
		n, _ := strconv.Atoi(field)
		numbers = append(numbers, uint32(n))
	}
	if len(numbers) == 3 {
		r, g, b, _ := ansi.IndexedColor(numbers[2]).RGBA()
		numbers = append(numbers[:2], r>>8, g>>8, b>>8)
	}
	if len(numbers) != 5 {
		t.Fatalf("%q is not a colour of the theme's own", parameters)
	}
	sum := 0.0
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		if c := float64(numbers[2+i]) / 255; c <= 0.04045 {
			sum += weight * c / 12.92
		} else {
			sum += weight * math.Pow((c+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func TestTextContrast(t *testing.T) {
	t.Parallel()
	for _, name := range slices.DeleteFunc(themes.Names(""), func(name string) bool { return name == "terminal" }) {
		theme, err := themes.Load(name, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, profile := range []termenv.Profile{termenv.TrueColor, termenv.ANSI256} {
			palette := NewSkin(theme, profile, false).palette
			if palette.Bg[0] == palette.Bg[draw.InkSelection] {
				t.Errorf("%s in %s does not show the selection", name, profile.Name())
			}
			for tone := range screen.Tones {
				for _, ground := range []canvas.Ink{0, draw.InkSelection} {
					a, b := luminance(t, palette.Fg[tone])+0.05, luminance(t, palette.Bg[ground])+0.05
					if ratio := max(a, b) / min(a, b); ratio < 4.5 {
						t.Errorf("%s in %s: tone %d (%s) on %s is %.2f:1", name, profile.Name(), tone, palette.Fg[tone], palette.Bg[ground], ratio)
					}
				}
			}
		}
	}
}

func TestOutsideTextIsInertAndClipped(t *testing.T) {
	t.Parallel()
	styles := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for _, outside := range []string{
		"a\x1b[2J\x1b]0;title\x07b", "one\r\ntwo\tthree\x00\x08", "\xff\xfe\xc2", "\u009b31m \u202eright", "训练模型" + strings.Repeat("宽", 200),
		"e\u0301\u0302 👨‍👩‍👧 ❤️", strings.Repeat("long ", 10_000),
	} {
		s := screentest.Shared(8, 90)
		s.Host, s.Problems, s.Waiters[0].Note = outside, []devices.Problem{{Source: outside, Message: outside}}, outside
		d := &s.Devices[1]
		d.Name, d.HealthNote, d.Reason, d.Locks[0].Note, d.Locks[0].User = outside, outside, outside, outside, outside
		d.Labels = map[string]string{outside: outside, "throttle_reasons": outside}
		p := &d.Processes[0]
		p.Command, p.User, p.Container = devices.Known(outside), devices.Known(outside), outside
		s.HostLoad = &devices.HostLoad{Space: []devices.Space{{Path: outside, TotalBytes: devices.Known[uint64](9), FreeBytes: devices.Known[uint64](0)}}}
		for name, state := range everyPage(hostWith("", s)) {
			for _, width := range []int{81, 160} {
				frame := styles.ReplaceAllString(styled(state, width, 45, noColour), "")
				for line := range strings.SplitSeq(frame, "\n") {
					if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) || ansi.StringWidth(line) != width {
						t.Fatalf("%.20q on %s gives the line %q", outside, name, line)
					}
				}
				if name == "devices" {
					wantLine(t, frame, "cuda:7", "excluded")
				}
			}
		}
	}
}

func TestUnknownIsADashAndLeftOutOfSums(t *testing.T) {
	t.Parallel()
	s := screentest.Idle(2, 0)
	s.Devices[1].Sample = devices.Sample{Info: s.Devices[1].Info, Health: devices.HealthOK}
	s.Devices[1].State, s.Devices[1].Free = devices.StateUnknown, false
	screentest.Run(&s.Devices[2], 7, "usera", "train", 20, devices.Known(80.0))
	s.Devices[2].Processes = append(s.Devices[2].Processes, devices.Process{PID: 8, User: devices.Known("usera")})
	host := hostWith("alpha", s)

	frame := frameOf(stateOf(host), 80, 18)
	if row := wantLine(t, frame, "cuda:0", "unknown"); strings.Count(row, screen.Unknown) != 4 || strings.ContainsAny(row, "%·") {
		t.Errorf("the row without readings is %q", row)
	}
	if row := wantLine(t, frame, " 8 ", "not visible"); strings.ContainsAny(row, "%G") {
		t.Errorf("the process without readings is %q", row)
	}
	wantLine(t, frame, "usera 1 GPU 20.0G")
	wantLine(t, frame, "not listed on 1 device")
	wantLine(t, frameOf(stateOf(host, host), 120, 8), "alpha", "80%", "20/80G")
}

func TestGraphTellsZeroFromAGap(t *testing.T) {
	t.Parallel()
	var snapshots []devices.Snapshot
	for second, load := range []float64{100, 100, -1, -1, 0, 0, 50, 100} {
		s := screentest.Idle(1, second)
		s.Devices[1].UtilizationPercent = devices.KnownIf(load, load >= 0)
		snapshots = append(snapshots, s)
	}
	var frame canvas.Canvas
	draw.Graph(frame.Reset(5, 2, &noColour.palette), draw.PlotOf(hostWith("", snapshots...).History, &snapshots[0].Devices[1], screen.MetricLoad))
	if got, want := frame.String(), " ⣿  ⢸\n ⣿ ⣀⣿"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCoresKeepTheirNumbersWhenSomeAreOffline(t *testing.T) {
	t.Parallel()
	s := screentest.Idle(0, 0)
	s.Devices[0].CorePercent, s.Devices[0].Properties = s.Devices[0].CorePercent[:3], map[string]string{"core_numbers": "0,4,12"}
	frame := frameOf(stateOf(hostWith("", s)), 100, 30)
	wantLine(t, frame, "c4 ", "37%")
	wantLine(t, frame, "c12 ", "74%")
}

func TestLongErrorIsShownWhole(t *testing.T) {
	t.Parallel()
	state := stateOf(busyHost(8))
	state.Notice = screen.Phrase{Text: strings.Repeat("the file is damaged ", 8) + "so move it away", Tone: screen.Danger}
	wantLine(t, frameOf(state, 80, 24), "move it away")
}

func BenchmarkFrame(b *testing.B) {
	theme, _ := themes.Load("default", "")
	skin, state := NewSkin(theme, termenv.ANSI256, false), stateOf(busyHost(8))
	state.Width, state.Height = 160, 50
	shown, next := new(canvas.Canvas), new(canvas.Canvas)
	var out []byte
	for b.Loop() {
		Render(next, state.State, skin)
		out = next.AppendDiff(out[:0], shown)
		shown, next = next, shown
	}
}

func TestSleepingAndSharedMemoryDevicesSaySo(t *testing.T) {
	t.Parallel()
	s := screentest.Idle(2, 0)
	s.Devices[1].Health, s.Devices[2].SharedMemory = devices.HealthAsleep, true
	for _, height := range []int{14, 50} {
		frame := frameOf(stateOf(hostWith("", s)), 100, height)
		wantLine(t, frame, "asleep")
		wantLine(t, frame, "shared memory")
	}
}

func TestALockIsCalledIdleOnlyAfterItsFirstMinute(t *testing.T) {
	t.Parallel()
	s := screentest.Shared(5, 0)
	wantLine(t, frameOf(stateOf(hostWith("", s)), 80, 24), "cuda:4", "userb idle ≥40m")
	s.Devices[5].Locks[0].Since = s.Time // a renewal
	wantLine(t, frameOf(stateOf(hostWith("", s)), 80, 24), "cuda:4", "userb idle ≥40m")
	s.Devices[5].IdleSince = s.Time
	wantLine(t, frameOf(stateOf(hostWith("", s)), 80, 24), "cuda:4", "■ userb 2h00m left")
}
