package recording

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/devtop/devtop/sampler"
)

// Record writes count snapshots as JSON lines, each in one write. With a count of 0 it goes on until ctx ends.
func Record(ctx context.Context, out io.Writer, from sampler.Source, count int) error {
	for snapshot, err := range sampler.All(ctx, from) {
		if err != nil {
			return err
		}
		if err := json.NewEncoder(out).Encode(snapshot); err != nil {
			return fmt.Errorf("writing a snapshot: %w", err)
		}
		if count--; count == 0 {
			break
		}
	}
	return nil
}

// RecordGzip is [Record], compressed. A pipe to gzip holds back many snapshots, and
// loses them to Ctrl-C or a crash; this holds back none.
func RecordGzip(ctx context.Context, out io.Writer, from sampler.Source, count int) error {
	packer := gzip.NewWriter(out)
	err := Record(ctx, flushing{packer}, from, count)
	return cmp.Or(err, packer.Close())
}

type flushing struct{ packer *gzip.Writer }

func (f flushing) Write(line []byte) (int, error) {
	n, err := f.packer.Write(line)
	return n, cmp.Or(err, f.packer.Flush())
}
