package blobstore_test

import (
	"io"
	"io/fs"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// plainDeleter cannot delete conditionally, like S3.
type plainDeleter struct {
	blobstore.Driver
	blobstore.Writer
}

func (d plainDeleter) Traits() blobstore.Traits { return blobstore.Traits{ConditionalWrites: true} }

func TestUpdateNeverTurnsADeleteIntoAnEmptyObject(t *testing.T) {
	memory := blobstore.NewMemoryDriver()
	driver := plainDeleter{memory, memory.(blobstore.Writer)}
	remove := func(s *blobstore.Store, instead []byte) error {
		return s.Update(t.Context(), "k", noLimit, func([]byte, bool) (blobstore.Change, error) {
			return blobstore.Change{Delete: true, Data: instead}, nil
		})
	}
	s := blobstore.New(driver)
	must(t, remove(s, nil)) // There is nothing to delete yet.
	must(t, s.Put(t.Context(), "k", []byte("old")))
	wantError(t, remove(s, nil), gozarr.ErrUnsupported, "no conditional delete")
	wantObject(t, s, "k", "old")
	must(t, remove(s, []byte{}))
	wantObject(t, s, "k", "")
	must(t, remove(blobstore.New(driver, blobstore.WithSingleWriter()), nil))
	wantError(t, get(t, s, "k"), gozarr.ErrNotFound, "")
}

func TestSnapshotIsACloser(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.Put(t.Context(), "k", []byte("data")))
	o, err := s.Snapshot(t.Context(), "k", blobstore.Info{})
	must(t, err)
	var closer io.Closer = o
	must(t, closer.Close())
	must(t, closer.Close())
	wantError(t, o.ReadAt(t.Context(), make([]byte, 1), 0), fs.ErrClosed, "")
}

func TestProviderWithoutOpenIsAnError(t *testing.T) {
	_, err := blobstore.Open(t.Context(), "mine://bucket", blobstore.WithProvider(blobstore.Provider{Scheme: "mine"}))
	wantError(t, err, gozarr.ErrInvalid, "no Open")
}
