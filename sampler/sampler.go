// Package sampler turns a [devices.System], or any other [Source], into a stream of snapshots.
package sampler

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/devtop/devtop/devices"
)

// Source yields snapshots of one host.
type Source interface {
	// Next blocks until there is a new snapshot. io.EOF ends the stream. Any other error
	// describes a gap: call Next again, and it blocks until there is something new to say.
	Next(ctx context.Context) (devices.Snapshot, error)
	Close() error
}

// Focuser is a source that can read some devices in more detail than the rest.
type Focuser interface {
	// Focus replaces the keys of the devices to read in detail, and brings the next snapshot
	// forward. The key "cpu" adds the host's processes. It never blocks.
	Focus(keys ...string)
}

// All yields every snapshot and error from source, until the stream or ctx ends.
// It suits a logger, which must miss nothing.
func All(ctx context.Context, source Source) iter.Seq2[devices.Snapshot, error] {
	return func(yield func(devices.Snapshot, error) bool) {
		for {
			snapshot, err := source.Next(ctx)
			if ctx.Err() != nil || errors.Is(err, io.EOF) || !yield(snapshot, err) {
				return
			}
		}
	}
}

// Update is a snapshot, or the reason for a gap.
type Update struct {
	Snapshot devices.Snapshot
	Err      error
}

// Watch reads source in a goroutine and keeps only the newest update in the channel, which it
// closes when the stream or ctx ends. It suits a screen, which must never fall behind.
func Watch(ctx context.Context, source Source) <-chan Update {
	updates := make(chan Update, 1)
	go func() {
		defer close(updates)
		for snapshot, err := range All(ctx, source) {
			select {
			case <-updates:
			default:
			}
			updates <- Update{snapshot, err}
		}
	}()
	return updates
}
