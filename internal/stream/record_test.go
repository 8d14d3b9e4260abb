package stream

import (
	"context"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
)

// farSide notes what Answer asks of it.
type farSide struct{ calls []string }

func (f *farSide) Focus(keys ...string) { f.calls = append(f.calls, "focus "+strings.Join(keys, "+")) }

func (f *farSide) Perform(_ context.Context, a action.Action) (string, error) {
	f.calls = append(f.calls, string(a.Kind))
	if a.Device == "" {
		return "", devices.ErrNotFound
	}
	return "done", nil
}

func TestAnswerRepliesInOrderAndSurvivesBadRequests(t *testing.T) {
	var out strings.Builder
	far := &farSide{}
	err := NewRecorder(&out).Answer(t.Context(), strings.NewReader(`{"version":1,"focus":["cpu"]}

{"version":1,"id":1,"action":{"kind":"default","device":"GPU-0"}}
{"version":2,"id":2,"action":{"kind":"signal"}}
{
{"version":1,"id":3,"action":{"kind":"lease"}}`), far, far)
	const want = `{"version":1,"reply":{"id":1,"message":"done"}}
{"version":1,"reply":{"id":2,"error":"this host's devtop is older and reads format 1, not 2: upgrade it there"}}
{"version":1,"reply":{"id":0,"error":"not a request: unexpected end of JSON input"}}
{"version":1,"reply":{"id":3,"error":"no such device"}}
`
	if err != nil || out.String() != want {
		t.Errorf("got %v and:\n%s", err, &out)
	}
	if got := strings.Join(far.calls, ","); got != "focus cpu,default,focus cpu,focus cpu,focus cpu,lease,focus cpu" {
		t.Errorf("calls: %s", got)
	}
}
