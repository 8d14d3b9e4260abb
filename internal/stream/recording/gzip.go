package recording

import (
	"cmp"
	"compress/gzip"
	"context"
	"io"

	"github.com/devtop/devtop/internal/stream"
	"github.com/devtop/devtop/sampler"
)

// RecordGzip is [stream.Recorder.Record], compressed. A pipe to gzip holds back many snapshots, and
// loses them to Ctrl-C or a crash; this holds back none.
func RecordGzip(ctx context.Context, out io.Writer, from sampler.Source, count int) error {
	packer := gzip.NewWriter(out)
	err := stream.NewRecorder(flushing{packer}).Record(ctx, from, count)
	return cmp.Or(err, packer.Close())
}

type flushing struct{ packer *gzip.Writer }

func (f flushing) Write(line []byte) (int, error) {
	n, err := f.packer.Write(line)
	return n, cmp.Or(err, f.packer.Flush())
}
