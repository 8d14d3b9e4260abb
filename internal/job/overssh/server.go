// Package overssh is the [job.Service] of another host: one ssh that runs `devtop jobs --control`.
// Each request is a line of JSON, and so is each part of its reply.
package overssh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/stream"
)

// The things that a request can ask for.
const (
	doList   = "list"
	doLog    = "log"
	doCancel = "cancel"
	doRetry  = "retry"
	doBump   = "bump"
)

var errTooOld = errors.New("its devtop is too old for that: upgrade it there")

type request struct {
	Version int       `json:"version"`
	Do      string    `json:"do"`
	Query   job.Query `json:"query,omitzero"`
	IDs     []int     `json:"ids,omitempty"`
	Offset  int64     `json:"offset,omitempty"`
}

// reply ends the answer to a request, unless it has a Job. A listing's jobs come first, each on
// its own line, so that no line grows with their number.
type reply struct {
	Version int         `json:"version"`
	Job     *job.Job    `json:"job,omitempty"`
	Listing job.Listing `json:"listing,omitzero"`
	Chunk   job.Chunk   `json:"chunk,omitzero"`
	IDs     []int       `json:"ids,omitempty"`
	Error   string      `json:"error,omitempty"`
	// Invalid says that the error is in what was asked.
	Invalid bool `json:"invalid,omitempty"`
}

// Serve answers the requests from in until it ends.
func Serve(ctx context.Context, jobs job.Service, in io.Reader, out io.Writer) error {
	lines, replies := stream.NewLineReader(in), stream.NewLineWriter(out)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r, err := answer(ctx, jobs, line)
		if err != nil {
			r = reply{Error: err.Error(), Invalid: errors.Is(err, devices.ErrInvalid)}
		}
		for i := range r.Listing.Jobs {
			if err := replies.Write(reply{Version: job.Version, Job: &r.Listing.Jobs[i]}); err != nil {
				return err
			}
		}
		r.Version, r.Listing.Jobs = job.Version, nil
		if err := replies.Write(r); err != nil {
			return err
		}
	}
}

func answer(ctx context.Context, jobs job.Service, line []byte) (r reply, err error) {
	var asked request
	if err := json.Unmarshal(line, &asked); err != nil {
		return r, fmt.Errorf("not a request: %w", err)
	}
	switch {
	case asked.Version > job.Version:
		err = errTooOld
	case asked.Do == doList:
		r.Listing, err = jobs.List(ctx, asked.Query)
	case asked.Do == doLog && len(asked.IDs) == 1:
		r.Chunk, err = jobs.Log(ctx, asked.IDs[0], asked.Offset)
	case asked.Do == doCancel:
		err = jobs.Cancel(ctx, asked.IDs)
	case asked.Do == doRetry:
		r.IDs, err = jobs.Retry(ctx, asked.IDs)
	case asked.Do == doBump:
		err = jobs.Bump(ctx, asked.IDs)
	default:
		err = errTooOld
	}
	return r, err
}
