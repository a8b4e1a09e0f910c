package blobstore

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// A conditional write tags its object with a lineage: a random token of its own, then the
// tokens of the versions before it, newest first and joined by dots. A writer whose reply was
// lost finds its token there if the write was applied, even after others have built on it.
// If it finds the version that it started from but not its token, it lost the race, provided
// that this version cannot return.
const (
	tokenLength  = 13 // 65 bits
	lineageDepth = 48
)

// RepeatsVersions reports whether updates compare a version that can return, as an S3 ETag does
// with the content. A request that got no clear answer could then land after later writes, and a
// slow writer could erase the sign that it has landed. So such a store sends it again only if
// the change has [Change.NeverRepeats]. Arrays and groups put a nonce in their updates here.
func (s *Store) RepeatsVersions() bool {
	d, ok := s.backend.(*driven)
	return ok && d.traits.ConditionalWrites && !d.traits.UniqueVersions && !s.singleWriter
}

// Unanswered reports whether this store has sent a conditional write of key that got no clear
// answer. That request may still be on its way, and can land if the key returns to the version
// that it names, or to being absent.
func (s *Store) Unanswered(key string) (unanswered bool) {
	if d, ok := s.backend.(*driven); ok {
		_, unanswered = d.unanswered.Load(s.prefix + key)
	}
	return unanswered
}

// A state is what a key held when it was read.
type state struct {
	exists       bool
	version, tag string
}

func newState(object Object, err error) (state, error) {
	if errors.Is(err, gozarr.ErrNotFound) {
		return state{}, nil
	}
	return state{exists: true, version: object.Version, tag: object.Tag}, err
}

// lineage returns the state's tokens. One without a tag of ours is named after its version.
func (s state) lineage() []string {
	tokens := strings.Split(s.tag, ".")
	foreign := slices.ContainsFunc(tokens, func(token string) bool {
		return len(token) != tokenLength || strings.Trim(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != ""
	})
	if foreign {
		sum := sha256.Sum256([]byte(s.version))
		return []string{base32.StdEncoding.EncodeToString(sum[:])[:tokenLength]}
	}
	return tokens
}

// nextTag returns the tag for a write that replaces s.
func (s state) nextTag() string {
	earlier := s.lineage()
	return rand.Text()[:tokenLength] + "." + strings.Join(earlier[:min(len(earlier), lineageDepth-1)], ".")
}

// includes reports whether the write with the given tag made s or a version before it.
func (s state) includes(tag string) bool { return slices.Contains(s.lineage(), tag[:tokenLength]) }

// follows reports whether s shows every write since base.
func (s state) follows(base state) bool { return slices.Contains(s.lineage()[1:], base.lineage()[0]) }
