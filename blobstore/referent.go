package blobstore

import (
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // S3 defines its ETags by it.
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr"
)

// A referent is the target of references, once the guard has let them through.
type referent struct {
	name  string // as the data has it, without secrets
	store *Store
	key   string        // of the store's backend
	web   *webReference // nil unless the store is a web server's

	// confine, if set, checks that the links on the way to a local file stay in an allowed folder.
	confine func() error
	// confined is the version of the open file for which it last did.
	confined atomic.Pointer[string]
	// counters, if set, are not the store's own, and count its reads too.
	counters *counters

	hashing        sync.Mutex
	hashed, md5Sum string // a version of the target, and its MD5
}

// fail names the target in an error, which it keeps from reading as an absent key.
func (t *referent) fail(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gozarr.ErrNotFound) && t.store.forbiddenAsMissing:
		err = fmt.Errorf("%w: it is missing or forbidden", gozarr.ErrCorrupt)
	case readsAsAbsent(err):
		err = fmt.Errorf("%w: it is missing", gozarr.ErrCorrupt)
	}
	place := (&Store{shared: t.store.shared, prefix: t.key}).name()
	if strings.HasSuffix(place, t.name) {
		return fmt.Errorf("the target %q: %w", place, err)
	}
	return fmt.Errorf("the target %q, read from %q: %w", t.name, place, err)
}

// getWhole reads a target as one object, where that is what the reference means or is the cheaper
// way. If done is false, the reference is still to be read by range.
func (t *referent) getWhole(ctx context.Context, ref *Reference, limit int64, alloc func(int) []byte) (data []byte, done bool, err error) {
	if ref.Offset != 0 || ref.checked() || t.confine != nil || t.counters != nil {
		return nil, false, nil
	}
	if ref.Length >= 0 {
		// A chunk mostly has a local file to itself, which is not worth keeping open.
		if !t.store.LocalFolder() {
			return nil, false, nil
		}
		limit = ref.Length
	}
	if err = t.store.usable(ctx); err == nil {
		data, err = t.store.backend.get(t.web.in(ctx), t.key, limit, alloc)
	}
	switch {
	case ref.Length >= 0 && errors.Is(err, gozarr.ErrTooLarge):
		return nil, false, nil
	case err == nil && int64(len(data)) < ref.Length:
		data, err = nil, tooShort(int64(len(data)), 0, int(ref.Length))
	}
	return data, true, t.fail(err)
}

func (t *referent) snapshot(ctx context.Context, known Info) (objectVersion, error) {
	if err := t.store.usable(ctx); err != nil {
		return nil, err
	}
	object, err := t.store.backend.snapshot(ctx, t.key, known)
	if err != nil || t.confine == nil {
		return object, err
	}
	// A link may have taken the file's place since the reference was resolved.
	seen, _ := observe(ctx, object)
	if last := t.confined.Load(); last == nil || *last != seen.Version || seen.Version == "" {
		if err := t.confine(); err != nil {
			object.close()
			return nil, err
		}
		t.confined.Store(new(seen.Version))
	}
	return object, nil
}

// checkUnchanged holds a target to the time and the ETag that a reference records.
func (t *referent) checkUnchanged(ctx context.Context, ref *Reference, seen Object, object objectVersion) error {
	switch {
	case ref.Modified.IsZero():
	case seen.Modified.IsZero():
		return fmt.Errorf("%w: the reference records when it was last modified, and its store does not say", gozarr.ErrUnsupported)
	case seen.Modified.Unix() > ref.Modified.Unix():
		return fmt.Errorf("%w: it has changed: it was modified at %s, and the reference allows nothing after %s",
			gozarr.ErrCorrupt, seen.Modified.UTC().Format(time.RFC3339), ref.Modified.UTC().Format(time.RFC3339))
	}
	want := strings.Trim(ref.ETag, `"`)
	got := strings.Trim(cmp.Or(seen.ETag, seen.Version), `"`)
	switch {
	case want == "" || want == got:
		return nil
	case !t.store.remote:
		return t.checkCopy(ctx, want, seen, object)
	case got == "":
		return fmt.Errorf("%w: the reference records the ETag %q, and the server shows no strong one", gozarr.ErrUnsupported, want)
	}
	return fmt.Errorf("%w: it has changed: its ETag is %q, and the reference records %q", gozarr.ErrCorrupt, got, want)
}

var (
	// md5ETag is what S3 and GCS give an object that was uploaded in one piece.
	md5ETag = regexp.MustCompile(`^[0-9a-f]{32}$`)
	// fileETag is what Icechunk gives a local file: its inode, its time in microseconds and its size.
	fileETag = regexp.MustCompile(`^[0-9a-f]+-([0-9a-f]+-[0-9a-f]+)$`)
)

// checkCopy checks an ETag against a target that has none of its own, such as a local file.
func (t *referent) checkCopy(ctx context.Context, want string, seen Object, object objectVersion) error {
	// The inode is left out, since a file keeps its content and its time when it moves to another disk.
	if parts := fileETag.FindStringSubmatch(want); parts != nil && !seen.Modified.IsZero() {
		if parts[1] != fmt.Sprintf("%x-%x", seen.Modified.UnixMicro(), seen.Size) {
			return fmt.Errorf("%w: it has changed: its time or its size is not that of the ETag %q", gozarr.ErrCorrupt, want)
		}
		return nil
	}
	if !md5ETag.MatchString(want) || seen.Size < 0 {
		return fmt.Errorf("%w: the reference records the ETag %q, which only the server that gave it can confirm", gozarr.ErrUnsupported, want)
	}
	got, err := t.md5(ctx, seen.Info, object)
	if err == nil && got != want {
		err = fmt.Errorf("%w: it has changed: its MD5 is %q, and the reference records the ETag %q", gozarr.ErrCorrupt, got, want)
	}
	return err
}

// md5 reads all of the target, once for each version.
func (t *referent) md5(ctx context.Context, info Info, object objectVersion) (string, error) {
	t.hashing.Lock()
	defer t.hashing.Unlock()
	if info.Version != "" && info.Version == t.hashed {
		return t.md5Sum, nil
	}
	sum, buffer := md5.New(), make([]byte, min(info.Size, 1<<20)) //nolint:gosec // See the import.
	for off := int64(0); off < info.Size; off += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), info.Size-off)]
		if err := cmp.Or(ctx.Err(), object.readAt(ctx, buffer, off)); err != nil {
			return "", err
		}
		sum.Write(buffer)
	}
	t.hashed, t.md5Sum = info.Version, hex.EncodeToString(sum.Sum(nil))
	return t.md5Sum, nil
}
