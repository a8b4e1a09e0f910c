package reftable

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gozarr/gozarr"
)

// A compressed set may expand to freeExpansion bytes, and maxRatio times its size beyond that.
// Sets shrink by a factor of 5 to 50.
const (
	freeExpansion = 32 << 20
	maxRatio      = 500
	maxZstdWindow = 128 << 20 // what the zstd program accepts
)

// ReadJSON reads a set of size stored bytes. Its first bytes tell its compression and its encoding.
func ReadJSON(ctx context.Context, stored io.Reader, size int64) (*Table, error) {
	r := bufio.NewReaderSize(stored, int(min(size, windowBytes)))
	head, err := r.Peek(4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	limit := min(MaxJSONBytes, freeExpansion+maxRatio*size)
	switch {
	case string(head) == "PAR1":
		return nil, fmt.Errorf("%w: this is one Parquet file; a set is a folder of them, with a .zmetadata", gozarr.ErrUnsupported)
	case string(head) == "\x28\xb5\x2f\xfd", bytes.HasSuffix(head, []byte("\x2a\x4d\x18")): // the second: a skippable frame
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		r = bufio.NewReader(&expander{decoder, "zstd", limit, limit})
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		decoder, err := gzip.NewReader(r)
		if err != nil {
			return nil, Corrupt("gzip: %v", err)
		}
		r = bufio.NewReader(&expander{decoder, "gzip", limit, limit})
	}
	return parseJSON(ctx, transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// An expander bounds a decompressor's output, and classifies its errors.
type expander struct {
	decoder     io.Reader
	format      string
	limit, left int64
}

func (e *expander) Read(p []byte) (int, error) {
	n, err := e.decoder.Read(p)
	e.left -= int64(n)
	switch {
	case e.left < 0:
		return 0, TooLarge("the %s data expands to more than %d MiB, the limit for a file of its size", e.format, e.limit>>20)
	case err == nil, err == io.EOF, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return n, err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return 0, TooLarge("the zstd window is larger than %d MiB", maxZstdWindow>>20)
	}
	return 0, Corrupt("the %s data is damaged or cut short: %v", e.format, err)
}
