package blobstore

import (
	"archive/zip"
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/disk"
	"github.com/gozarr/gozarr/internal/pool"
)

// CreateZip starts a new zip archive at a path or a cloud URL, which may go on to a folder
// inside it. The result is a full read-write store, kept in a temporary folder until
// [Store.Close] publishes the archive whole, or [Store.Discard] drops it. ctx covers both.
//
// An existing archive gives [gozarr.ErrExists], unless [WithOverwrite] is given. If Close
// fails, its error names the folder in which the objects remain.
func CreateZip(ctx context.Context, url string, opts ...Option) (*Store, error) {
	s, err := createZip(ctx, url, newConfig(opts))
	if err != nil {
		return nil, fmt.Errorf("create archive %s: %w", withoutSecrets(url), err)
	}
	return s, nil
}

// WithOverwrite lets [CreateZip] replace an existing file.
func WithOverwrite() Option { return func(c *config) { c.overwrite = true } }

type newArchive struct {
	holder    *Store
	key       string
	inside    string
	overwrite bool
	staging   string // a folder
}

func createZip(ctx context.Context, address string, c config) (*Store, error) {
	a, err := placeArchive(ctx, address, &c)
	if err != nil {
		return nil, err
	}
	if err := a.checkPlace(ctx); err != nil {
		return nil, errors.Join(err, a.holder.Close())
	}
	c.noSync = true
	// Both are made while the folder exists, so that neither takes its loss for emptiness.
	s, staged := newLocal(a.staging, c), newLocal(a.staging, c)
	s.location = a.holder.location
	s.location.Path = path.Join("/", s.location.Path, a.key)
	s.finish = func(publish bool) error {
		defer a.holder.Close()
		if publish {
			if err := a.publish(ctx, staged); err != nil {
				return fmt.Errorf("%w; the objects remain in %s", err, a.staging)
			}
		}
		return os.RemoveAll(a.staging)
	}
	return s.rootedAt(a.inside), nil
}

func placeArchive(ctx context.Context, address string, c *config) (*newArchive, error) {
	localName, u, err := parseAddress(address, c)
	if err != nil {
		return nil, err
	}
	a := &newArchive{overwrite: c.overwrite}
	stagingName := ".gozarr-zip-" + rand.Text()[:13]
	if u != nil {
		a.key, a.inside = cutArchiveOrAll(nodePath(u.Path))
		a.staging = filepath.Join(os.TempDir(), stagingName)
		a.holder, err = openBucket(ctx, u, *c)
		return a, err
	}
	existing, info, rest, err := splitExisting(localName)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || rest == "" {
		existing, a.key, a.inside = filepath.Dir(existing), filepath.Base(existing), rest
	} else {
		a.key, a.inside = cutArchiveOrAll(rest)
	}
	// The objects go beside the archive, since the temporary folder is often small or in memory.
	a.staging, a.holder = filepath.Join(existing, stagingName), newLocal(existing, *c)
	return a, nil
}

func cutArchiveOrAll(p string) (archive, inside string) {
	if archive, inside, ok := cutArchive(p); ok {
		return archive, inside
	}
	return p, ""
}

// checkPlace fails now where publishing would fail after all the work.
func (a *newArchive) checkPlace(ctx context.Context) error {
	if !a.holder.Writable() {
		return errReadOnly
	}
	switch _, err := a.holder.Stat(ctx, a.key); {
	case err == nil && !a.overwrite:
		return gozarr.ErrExists
	case err != nil && !errors.Is(err, gozarr.ErrNotFound):
		return err
	}
	return os.Mkdir(a.staging, 0o700)
}

func (a *newArchive) publish(ctx context.Context, staged *Store) error {
	defer staged.Close()
	var keys []string
	for e, err := range staged.List(ctx, "") {
		if err != nil {
			return err
		}
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	write := func(w io.Writer) error { return writeZip(ctx, w, staged, keys) }
	if folder, ok := a.holder.backend.(*local); ok {
		return folder.stream(ctx, a.key, a.overwrite, write)
	}
	return a.upload(ctx, write)
}

// upload sends the archive from a mapped file, so that its size is not bound by memory.
func (a *newArchive) upload(ctx context.Context, write func(io.Writer) error) error {
	f, err := os.CreateTemp(a.staging, "archive")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := write(f); err != nil {
		return err
	}
	size, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	data, unmap, err := disk.Map(f, int(size))
	if err != nil {
		return err
	}
	defer unmap()
	if a.overwrite {
		return a.holder.Put(ctx, a.key, data)
	}
	return a.holder.Create(ctx, a.key, data)
}

// writeZip stores members as they are, so that they can be read by range. Their date is
// fixed, so that the same objects give the same archive.
func writeZip(ctx context.Context, w io.Writer, from *Store, keys []string) error {
	const utf8Flag, firstDayOf1980, version20 = 1 << 11, 1<<5 | 1, 20
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := zip.NewWriter(buffered)
	for _, key := range keys {
		data, err := from.GetInto(ctx, key, math.MaxInt64, pool.Get)
		if err != nil {
			return err
		}
		header := &zip.FileHeader{
			Name: key, Flags: utf8Flag, CreatorVersion: version20, ReaderVersion: version20,
			ModifiedDate: firstDayOf1980, //nolint:staticcheck // CreateRaw ignores Modified.
			CRC32:        crc32.ChecksumIEEE(data), CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data)),
		}
		header.SetMode(0o644)
		member, err := archive.CreateRaw(header)
		if err == nil {
			_, err = member.Write(data)
		}
		pool.Put(data)
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}
