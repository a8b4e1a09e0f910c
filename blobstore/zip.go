package blobstore

import (
	"context"
	"errors"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/ziparchive"
	"github.com/gozarr/gozarr/internal/node/address"
)

// OpenZip returns the content of a zip archive in any store, read-only and read by range.
// It shares the budget and counters of s, which must stay open. [Open] does the same for a URL.
//
// If the archive holds only one folder, that folder is the root, and keys may also start with its name.
func OpenZip(ctx context.Context, s *Store, key string) (*Store, error) {
	return openArchive(ctx, s.current().stored(), key, "")
}

// openArchive opens a folder in an archive. It takes holder over, unless it fails.
func openArchive(ctx context.Context, holder *Store, key, inside string) (*Store, error) {
	file, err := holder.Snapshot(ctx, key, Info{})
	if err != nil {
		return nil, err
	}
	z := &zipped{holder: holder, file: file, fileCost: holder.Cost(key)}
	if z.info, err = file.Info(ctx); err == nil {
		z.archive, err = z.readDirectory(ctx, path.Base(key))
	}
	if err == nil && inside != "" && !validKey(inside) {
		err = errBadKey
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	z.findWrapper()

	s := &shared{config: holder.config, remote: holder.remote, counters: holder.counters}
	s.readOnly = true
	s.location, s.adapters = holder.archiveAddress(key)
	return (&Store{shared: s, backend: z}).rootedAt(inside), nil
}

// archiveAddress returns the address of an archive's content. That is the file's own address
// wherever Open would take it for an archive.
func (s *Store) archiveAddress(key string) (root url.URL, adapters string) {
	root, adapters = s.locate(s.prefix + key)
	_, inside, named := cutArchive(root.Path)
	_, nested := s.backend.(*zipped)
	if s.LocalFolder() || named && inside == "" && !nested && adapters == "" {
		return root, ""
	}
	return root, adapters + "|zip:"
}

// readDirectory opens the file as an archive, or says what else it is.
func (z *zipped) readDirectory(ctx context.Context, name string) (*ziparchive.Archive, error) {
	named := address.IsArchive(name)
	// A server that ignores ranges would send all of a large file before its end showed that it is no archive.
	if z.holder.remote && !named {
		kind, err := z.identify(ctx)
		if err == nil && kind != address.Zip && kind != address.Unknown {
			err = address.NotStoreError{Name: name, Kind: kind}
		}
		if err != nil {
			return nil, err
		}
	}
	archive, failure := ziparchive.Open(ctx, z.file.ReadAt, z.info.Size)
	if !errors.Is(failure, gozarr.ErrCorrupt) {
		return archive, failure
	}
	kind, err := z.identify(ctx)
	if err != nil || kind == address.Zip || kind == address.Unknown && named {
		return nil, failure
	}
	return nil, address.NotStoreError{Name: name, Kind: kind}
}

func (z *zipped) identify(ctx context.Context) (address.Kind, error) {
	head := make([]byte, min(z.info.Size, address.HeadSize))
	err := z.file.ReadAt(ctx, head, 0)
	return address.Identify(head), err
}

// zipped is the backend for an archive that is being read.
type zipped struct {
	holder   *Store
	file     *Snapshot
	fileCost Cost
	info     Info
	archive  *ziparchive.Archive
	wrapper  string // the folders that enclose everything; empty, or ends with a slash
}

// findWrapper descends while there is nothing but one folder, and perhaps a desktop's litter.
func (z *zipped) findWrapper() {
	for {
		only := ""
		for _, name := range z.archive.Names(z.wrapper) {
			first, _, nested := strings.Cut(name[len(z.wrapper):], "/")
			if first == ".DS_Store" {
				continue
			}
			if !nested || only != "" && first != only {
				return
			}
			only = first
		}
		if only == "" {
			return
		}
		z.wrapper += only + "/"
	}
}

// member returns the archive's name for a key, which may spell out the wrapper or not.
// The answer depends only on the key's first parts, so one node's keys never part ways.
func (z *zipped) member(key string) string {
	if z.wrapper == "" {
		return key
	}
	if key != "" && strings.HasPrefix(key+"/", z.wrapper) {
		// With a child named like the wrapper, it takes the name twice to spell both out.
		twice := z.wrapper + z.wrapper
		if len(z.archive.Names(twice)) == 0 || strings.HasPrefix(key+"/", twice) {
			return key
		}
	}
	return z.wrapper + key
}

// memberPrefix returns what the archive's names start with beneath a folder.
func (z *zipped) memberPrefix(dir string) string {
	return folderPrefix(strings.TrimSuffix(z.member(dir), "/"))
}

// cost is that of a request for the archive's file, except for a large compressed member.
// One more request for that may mean decompressing all of it again, which is work, not waiting.
// A folder has the highest overhead of its members, and waits if the smaller ones would.
func (z *zipped) cost(key string) Cost {
	overhead := max(z.fileCost.Overhead, driverOverhead)
	if size := z.archive.StreamedSize(z.member(key)); size > 0 {
		return Cost{Overhead: max(overhead, size)}
	}
	return Cost{Overhead: max(overhead, z.archive.LargestStreamed(z.memberPrefix(key))), Waits: z.fileCost.Waits}
}

func (z *zipped) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	m, err := z.archive.Find(z.member(key))
	if err != nil {
		return nil, err
	}
	if m.Size > limit {
		return nil, tooLarge(m.Size, limit)
	}
	if m.Size > trustedSize {
		if err := m.ConfirmSize(ctx); err != nil {
			return nil, err
		}
	}
	data := alloc(int(m.Size))
	if err := m.ReadAt(ctx, data, 0); err != nil {
		return nil, err
	}
	return data, nil
}

func (z *zipped) stat(ctx context.Context, key string) (Info, error) {
	version, err := z.snapshot(ctx, key, Info{})
	if err != nil {
		return Info{}, err
	}
	return version.info(ctx)
}

func (z *zipped) snapshot(_ context.Context, key string, known Info) (objectVersion, error) {
	m, err := z.archive.Find(z.member(key))
	if err == gozarr.ErrNotFound && known.Version != "" {
		return nil, errReplaced
	}
	if err != nil {
		return nil, err
	}
	v := &zippedVersion{member: m}
	if z.info.Version != "" {
		v.version = z.info.Version + "@" + strconv.FormatInt(m.Header, 10)
	}
	if known.Version != "" && known.Version != v.version {
		return nil, errReplaced
	}
	return v, nil
}

func (z *zipped) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	prefix := z.memberPrefix(dir)
	opts := ListOptions{Prefix: folderPrefix(dir), Shallow: shallow}
	var last Entry
	for _, name := range z.archive.Names(prefix) {
		e := opts.entry(opts.Prefix+name[len(prefix):], z.archive.Size(name))
		if e == last {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(e); err != nil {
			return err
		}
		last = e
	}
	return nil
}

func (z *zipped) close() error {
	z.archive.Close()
	return errors.Join(z.file.Close(), z.holder.Close())
}

func (z *zipped) checkKey(string) error                                   { return nil }
func (z *zipped) batch() (backend, func() error)                          { return z, func() error { return nil } }
func (z *zipped) put(context.Context, string, []byte) error               { return errReadOnly }
func (z *zipped) create(context.Context, string, []byte) error            { return errReadOnly }
func (z *zipped) update(context.Context, string, int64, updateFunc) error { return errReadOnly }
func (z *zipped) delete(context.Context, string) error                    { return errReadOnly }
func (z *zipped) deleteAll(context.Context, string) error                 { return errReadOnly }

type zippedVersion struct {
	member  *ziparchive.Member
	version string
}

func (v *zippedVersion) readAt(ctx context.Context, p []byte, off int64) error {
	start, err := locate(v.member.Size, off, len(p))
	if err != nil {
		return err
	}
	return v.member.ReadAt(ctx, p, start)
}

func (v *zippedVersion) info(context.Context) (Info, error) {
	return Info{Size: v.member.Size, Version: v.version}, nil
}

func (v *zippedVersion) close() {}
