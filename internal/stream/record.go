package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/sampler"
)

// Recorder writes snapshots as JSON lines, and can answer a viewer in between.
type Recorder struct{ out *LineWriter }

// NewRecorder returns a recorder that hands each line to out in one write.
func NewRecorder(out io.Writer) *Recorder { return &Recorder{NewLineWriter(out)} }

// Record writes count snapshots, or with a count of 0 goes on until ctx ends.
func (r *Recorder) Record(ctx context.Context, from sampler.Source, count int) error {
	for snapshot, err := range sampler.All(ctx, from) {
		if err != nil {
			return err
		}
		if err := r.out.Write(snapshot); err != nil {
			return fmt.Errorf("writing a snapshot: %w", err)
		}
		if count--; count == 0 {
			break
		}
	}
	return nil
}

// Answer carries out a viewer's requests in order, until in ends.
func (r *Recorder) Answer(ctx context.Context, in io.Reader, focuser sampler.Focuser, performer action.Performer) error {
	var focus []string
	for lines := NewLineReader(in); ; {
		line, readErr := lines.Next()
		if len(bytes.TrimSpace(line)) > 0 {
			asked, err := decodeRequest(line)
			if err == nil && asked.Action == nil {
				focus = asked.Focus
			} else {
				answer := Reply{ID: asked.ID}
				if err == nil {
					answer.Message, err = performer.Perform(ctx, *asked.Action)
				}
				if err != nil {
					answer.Error = err.Error()
				}
				if err := r.out.Write(replyLine{devices.SnapshotVersion, answer}); err != nil {
					return fmt.Errorf("writing a reply: %w", err)
				}
			}
			focuser.Focus(focus...) // also brings forward the snapshot that shows an action's effect
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return fmt.Errorf("reading requests: %w", readErr)
		}
	}
}

func decodeRequest(line []byte) (Request, error) {
	var asked Request
	err := json.Unmarshal(line, &asked)
	switch {
	case asked.Version > devices.SnapshotVersion:
		return asked, fmt.Errorf("this host's devtop is older and reads format %d, not %d: upgrade it there",
			devices.SnapshotVersion, asked.Version)
	case err != nil:
		return asked, fmt.Errorf("not a request: %w", err)
	}
	return asked, nil
}
