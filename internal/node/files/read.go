package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
)

// Copy copies a file from one store to another. It holds no more of it than the buffer does.
func Copy(ctx context.Context, src, dst *blobstore.Store, f File, buffer []byte) error {
	return Read(ctx, src, f, buffer, func(content io.Reader) error {
		if whole, ok := content.(*bytes.Buffer); ok {
			return dst.Put(ctx, f.Key, whole.Bytes())
		}
		return dst.PutFrom(ctx, f.Key, content)
	})
}

// extensions has the usual ending of a file whose own format is a Content-Encoding.
var extensions = map[string]string{contentcoding.Gzip: ".gz", "br": ".br", "zstd": ".zst", "deflate": ".zz"}

// Read calls use with a file's content, which passes through a buffer that is not empty. The
// content is what was uploaded, without the gzip that an uploader may have put around it.
func Read(ctx context.Context, st *blobstore.Store, f File, buffer []byte, use func(io.Reader) error) error {
	coding, extension := new(contentcoding.Request), path.Ext(f.Key)
	if extension == extensions[contentcoding.Gzip] || extension == ".tgz" {
		coding.OwnLayers = 1
	}
	reading := coding.In(ctx)
	checkCoding := func() error {
		seen := coding.Seen()
		if own, compresses := extensions[seen]; compresses && seen != contentcoding.Gzip && extension != own {
			return fmt.Errorf("%s: %w: Content-Encoding %q", f.Key, gozarr.ErrUnsupported, seen)
		}
		return nil
	}
	if f.Size <= int64(len(buffer)) {
		data, err := st.GetInto(reading, f.Key, int64(len(buffer)), func(n int) []byte { return slices.Grow(buffer[:0], n)[:n] })
		if err == nil {
			err = checkCoding()
		}
		if err == nil {
			return use(bytes.NewBuffer(data))
		} else if !errors.Is(err, gozarr.ErrTooLarge) {
			return err
		}
	}

	object, err := st.Snapshot(reading, f.Key, blobstore.Info{})
	if err != nil {
		return err
	}
	defer object.Close()
	info, err := object.Info(ctx)
	if err != nil {
		return err
	}
	stored := &pieces{ctx: ctx, object: object, size: info.Size, buffer: buffer}
	if err := errors.Join(stored.next(), checkCoding()); err != nil {
		return err
	}
	if coding.Seen() != contentcoding.Gzip || coding.OwnLayers > 0 || !bytes.HasPrefix(stored.unread, []byte("\x1f\x8b")) {
		return use(stored)
	}
	inflated, err := gzip.NewReader(stored)
	if err != nil {
		return fmt.Errorf("%s: %w: %w", f.Key, gozarr.ErrCorrupt, err)
	}
	return use(inflated)
}

// pieces reads one version of an object from start to end, a buffer at a time.
type pieces struct {
	ctx            context.Context
	object         *blobstore.Snapshot
	offset, size   int64
	buffer, unread []byte
}

func (r *pieces) next() error {
	piece := r.buffer[:min(int64(len(r.buffer)), r.size-r.offset)]
	if err := r.object.ReadAt(r.ctx, piece, r.offset); err != nil {
		return err
	}
	r.unread, r.offset = piece, r.offset+int64(len(piece))
	return nil
}

func (r *pieces) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.offset == r.size {
			return 0, io.EOF
		}
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
