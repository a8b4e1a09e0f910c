package blobstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
)

// The version of a referenced object is a digest of its reference. Where the reference leaves the
// target free to change, the target's size and version follow, each after a space.

func (r *Reference) digest() string {
	content := r.Data
	if !r.inline() {
		content = fmt.Appendf(nil, "%q %q %d %d %q", r.Key, r.URL, r.Offset, r.Length, r.ETag)
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

func (r *Reference) fixesContent() bool { return r.URL == "" || r.ETag != "" }

// fixedVersion is empty if the version depends on the target.
func (r *Reference) fixedVersion() string {
	if !r.fixesContent() {
		return ""
	}
	return r.digest()
}

// parseVersion reports whether a version, if there is one, is of this reference, and returns what it
// says of the target.
func (r *Reference) parseVersion(version string) (target Info, same bool) {
	if version == "" {
		return target, true
	}
	digest, rest, _ := strings.Cut(version, " ")
	size, targetVersion, _ := strings.Cut(rest, " ")
	if n, err := strconv.ParseInt(size, 10, 64); err == nil {
		target = Info{Size: n, Version: targetVersion}
	}
	return target, digest == r.digest()
}

type inlineVersion struct{ ref Reference }

func (v *inlineVersion) readAt(_ context.Context, p []byte, off int64) error {
	start, err := locate(v.ref.Length, off, len(p))
	if err == nil {
		copy(p, v.ref.Data[start:])
	}
	return err
}

func (v *inlineVersion) info(context.Context) (Info, error) {
	return Info{Size: v.ref.Length, Version: v.ref.digest()}, nil
}

func (v *inlineVersion) close() {}

// A referredVersion is a range of one version of a target.
type referredVersion struct {
	ref    Reference
	target *referent
	object objectVersion
}

func (t *referent) open(ctx context.Context, ref Reference, known Info) (*referredVersion, error) {
	if ref.Length >= 0 && contentcoding.From(ctx) != nil {
		// A Content-Encoding is that of the whole target, and says nothing about a range of it.
		ctx = (*contentcoding.Request)(nil).In(ctx)
	}
	object, err := t.snapshot(ctx, known)
	if err != nil {
		return nil, t.fail(err)
	}
	return &referredVersion{ref: ref, target: t, object: object}, nil
}

// length costs a request only for a reference to a whole target that has not answered yet.
func (v *referredVersion) length(ctx context.Context) (int64, error) {
	if v.ref.Length >= 0 {
		return v.ref.Length, nil
	}
	info, err := v.targetInfo(ctx)
	return info.Size - v.ref.Offset, err
}

func (v *referredVersion) targetInfo(ctx context.Context) (Info, error) {
	info, err := v.object.info(v.target.web.in(ctx))
	if err == nil {
		err = v.verify(ctx)
	}
	return info, v.target.fail(err)
}

func (v *referredVersion) info(ctx context.Context) (Info, error) {
	size, err := v.length(ctx)
	if err != nil || v.ref.fixesContent() {
		return Info{Size: size, Version: v.ref.digest()}, err
	}
	target, err := v.targetInfo(ctx)
	if err != nil || target.Version == "" {
		return Info{Size: size}, err
	}
	return Info{Size: size, Version: fmt.Sprint(v.ref.digest(), " ", target.Size, " ", target.Version)}, nil
}

func (v *referredVersion) readAt(ctx context.Context, p []byte, off int64) error {
	// The range of a whole target needs no translating, and so no request for its size.
	if v.ref.Length >= 0 || v.ref.Offset > 0 {
		size, err := v.length(ctx)
		if err != nil {
			return err
		}
		if off, err = locate(size, off, len(p)); err != nil {
			return err
		}
		off += v.ref.Offset
	}
	err := v.object.readAt(v.target.web.in(ctx), p, off)
	if c := v.target.counters; c != nil {
		c.reads.Add(1)
		c.bytesRead.Add(int64(len(p)))
	}
	// That the target has changed also explains why it is too short.
	if changed := v.verify(ctx); changed != nil {
		err = changed
	}
	return v.target.fail(err)
}

// verify compares the reference with what the target has shown so far. It sends no request.
func (v *referredVersion) verify(ctx context.Context) error {
	seen, ok := observe(ctx, v.object)
	if !ok {
		return nil
	}
	if err := v.target.checkUnchanged(ctx, &v.ref, seen, v.object); err != nil {
		return err
	}
	if length := max(v.ref.Length, 0); seen.Size >= 0 && seen.Size < v.ref.Offset+length {
		return fmt.Errorf("%w: it has %d bytes, too few for %d at offset %d", gozarr.ErrCorrupt, seen.Size, length, v.ref.Offset)
	}
	return nil
}

// observe describes the object that a version's responses have shown, if there has been one.
func observe(ctx context.Context, object objectVersion) (Object, bool) {
	switch v := object.(type) {
	case *drivenVersion:
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.expected, v.state == confirmed
	case *localVersion:
		return Object{Info: Info{Size: v.file.Size, Version: v.file.Version}, Modified: v.file.Modified()}, true
	case *referredVersion:
		return Object{Info: Info{Size: v.ref.Length}}, true
	}
	info, err := object.info(ctx)
	return Object{Info: info}, err == nil
}

func (v *referredVersion) readAll(ctx context.Context, limit int64, alloc func(int) []byte) ([]byte, error) {
	size, err := v.length(ctx)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, tooLarge(size, limit)
	}
	if err := v.confirmSize(ctx, size); err != nil {
		return nil, err
	}
	data := alloc(int(size))
	if err := v.readAt(ctx, data, 0); err != nil {
		return nil, err
	}
	return data, nil
}

// confirmSize keeps a large buffer in proportion to bytes that really exist. A file's size shows
// that. Any other target has to send a sixteenth of them first.
func (v *referredVersion) confirmSize(ctx context.Context, size int64) error {
	if size <= trustedSize {
		return nil
	}
	if _, onDisk := v.object.(*localVersion); onDisk {
		return v.target.fail(v.verify(ctx))
	}
	for sample := int64(trustedSize / earnestShare); ; sample *= earnestShare {
		sample = min(sample, size/earnestShare)
		if err := v.readAt(ctx, make([]byte, sample), 0); err != nil || sample == size/earnestShare {
			return err
		}
	}
}

func (v *referredVersion) close() { v.object.close() }
