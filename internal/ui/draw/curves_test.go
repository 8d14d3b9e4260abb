package draw

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/canvas"
)

func pointsOf(values ...float64) []joblog.Point {
	points := make([]joblog.Point, len(values))
	for i, value := range values {
		points[i] = joblog.Point{Progress: devices.Known(float64(i) / float64(max(len(values)-1, 1))), Value: joblog.Value(value)}
	}
	return points
}

func TestAValueIsDrawnAtItsTicks(t *testing.T) {
	t.Parallel()
	got := CurvesText(joblog.Series{Points: pointsOf(4, 2, 2, 0, math.NaN())}, 35, 7, true)
	want := `4 +**
  |  **
2 +    ********
  |           ***
0 +              **    X
  ` + "`" + `+---------+---------+
  0%        50%      100%  progress
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheXAxisIsOneThatTheCurveMovesAlong(t *testing.T) {
	t.Parallel()
	for want, place := range map[string]func(i float64) joblog.Point{
		"step": func(i float64) joblog.Point { return joblog.Point{Step: devices.Known(100 * i)} },
		"epoch": func(i float64) joblog.Point {
			return joblog.Point{Step: devices.Known(math.Mod(i, 3)), Epoch: devices.Known(i / 3)}
		},
		"10m":   func(i float64) joblog.Point { return joblog.Point{Seconds: 150 * i} },
		"value": func(float64) joblog.Point { return joblog.Point{Seconds: 1} },
	} {
		var series joblog.Series
		for i := range 12 {
			series.Points = append(series.Points, place(float64(i)))
		}
		if got := CurvesText(series, 60, 8, false); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestARunThatBlowsUpDoesNotFlattenTheOthers(t *testing.T) {
	t.Parallel()
	s := yAxisOf([]Curve{{Points: pointsOf(2, 1)}, {Points: pointsOf(3, 1e9, math.NaN())}}, false)
	if s.low != 1 || s.high != 3 {
		t.Errorf("the scale is %+v", s)
	}
}

func TestAnyValuesCanBeDrawnAtAnySize(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	odd := []float64{0, 1, 1 + 1e-15, 1.00001, -1, 1e-320, 1e-299, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
	pick := func() float64 { return odd[random.IntN(len(odd))] }
	var c canvas.Canvas
	for range 5000 {
		curves := make([]Curve, random.IntN(4))
		for i := range curves {
			curves[i].Label = "run"
			for range random.IntN(4) {
				curves[i].Points = append(curves[i].Points, joblog.Point{Step: devices.Known(pick()), Value: joblog.Value(pick())})
			}
		}
		Curves(c.Reset(random.IntN(50), random.IntN(12), &canvas.Palette{}), curves, random.IntN(2) == 0)
	}
}
