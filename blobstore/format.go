package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/gozarr"
)

// nodeDocuments are the names, any of which makes a folder a node of a Zarr format.
var nodeDocuments = map[int][]string{2: {".zarray", ".zgroup", ".zmetadata"}, 3: {"zarr.json"}}

// requireFormat holds a new store to the Zarr format that its address names, unless that is 0.
// It refuses a node of the other format. From then on the other format's documents cannot be
// written, and a read-only store does not have them. A writable store keeps them in sight, so
// that no node is created on top of another.
func (s *Store) requireFormat(ctx context.Context, format int) error {
	if format == 0 {
		return nil
	}
	isV3, err := s.hasAny(ctx, nodeDocuments[3])
	if err != nil {
		return err
	}
	isV2 := false
	// Readers prefer v3, so the v2 documents matter only if the first answer is not the expected one.
	if isV3 != (format == 3) {
		if isV2, err = s.hasAny(ctx, nodeDocuments[2]); err != nil {
			return err
		}
	}
	switch {
	case isV2 && isV3:
		// A migrated node's v2 documents can still be read, but writers keep only the v3 ones up to date.
		s.readOnly = true
	case isV2:
		return fmt.Errorf("%w: the address says zarr3, but the node is Zarr v2", gozarr.ErrInvalid)
	case isV3 && format == 2:
		return fmt.Errorf("%w: the address says zarr2, but the node is Zarr v3", gozarr.ErrInvalid)
	}
	s.format = format
	return nil
}

// hasAny reports whether one of some objects is known to exist. A 403 leaves that open, and
// whoever needs the object will meet it again.
func (s *Store) hasAny(ctx context.Context, keys []string) (bool, error) {
	for _, key := range keys {
		_, err := s.Stat(ctx, key)
		if !errors.Is(err, gozarr.ErrNotFound) && !errors.Is(err, fs.ErrPermission) {
			return err == nil, err
		}
	}
	return false, nil
}

// ofOtherFormat reports whether a key is a document of the format that the address rules out.
func (s *shared) ofOtherFormat(key string) bool {
	if s.format == 0 {
		return false
	}
	name := path.Base(key)
	return isDocument(name) && slices.Contains(nodeDocuments[3], name) != (s.format == 3)
}

// hides reports whether a key reads as missing because of the store's format.
func (s *shared) hides(key string) bool { return s.readOnly && s.ofOtherFormat(key) }

// checkFormat refuses to store a document of the other format.
func (s *shared) checkFormat(key string) error {
	if s.ofOtherFormat(key) {
		return fmt.Errorf("%w: the address says zarr%d, and this document is of the other Zarr format", gozarr.ErrInvalid, s.format)
	}
	return nil
}
