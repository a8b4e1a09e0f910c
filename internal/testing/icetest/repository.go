package icetest

import (
	"encoding/json"
	"time"
)

// A Version has one of its fields set.
type Version struct {
	Branch   string `json:"branch,omitempty"`
	Tag      string `json:"tag,omitempty"`
	Snapshot string `json:"snapshotId,omitempty"`
}

// Main is the tip of the branch that every repository has.
var Main = Version{Branch: "main"}

// A Commit is one entry of a version's ancestry.
type Commit struct {
	ID, ParentID, Message string
	WrittenAt             string
}

// A Diff has what the transaction logs between two snapshots record. Paths start with a slash.
type Diff struct {
	NewGroups, NewArrays         []string
	DeletedGroups, DeletedArrays []string
	UpdatedGroups, UpdatedArrays []string
	UpdatedChunks                map[string][][]int
	MovedNodes                   []struct{ From, To string }
}

// A Repository is one that the binding has open.
type Repository struct {
	object
	place Place
}

// Dump returns every key of a version, with its bytes.
func (r *Repository) Dump(v Version) map[string][]byte {
	r.binding.t.Helper()
	return get[map[string][]byte](r.object, "dump", v)
}

// Keys lists a version, without reading its chunks.
func (r *Repository) Keys(v Version) []string { return get[[]string](r.object, "keys", v) }

// Read returns a key's bytes, which are nil if it is absent.
func (r *Repository) Read(v Version, key string) (data []byte, err error) {
	err = r.Try(&data, "read", v, key)
	return data, err
}

// Branches returns each branch's snapshot.
func (r *Repository) Branches() map[string]string {
	return get[map[string]string](r.object, "refs", "listBranches", "lookupBranch")
}

// Tags returns each tag's snapshot.
func (r *Repository) Tags() map[string]string {
	return get[map[string]string](r.object, "refs", "listTags", "lookupTag")
}

// Ancestry returns the commits that led to a version, the newest first.
func (r *Repository) Ancestry(v Version) []Commit { return get[[]Commit](r.object, "ancestry", v) }

// Diff compares a snapshot with one of its descendants.
func (r *Repository) Diff(from, to string) Diff {
	return get[Diff](r.object, "diff", map[string]string{"fromSnapshotId": from, "toSnapshotId": to})
}

// Reopen returns the repository with nothing cached, and with its containers as they are stored. So the test
// must have created it. Only those with the given prefixes and credentials can be read.
func (r *Repository) Reopen(containers ...Container) *Repository {
	return &Repository{r.child("reopen", r.place, containers), r.place}
}

// StoredConfig reads the configuration afresh. The binding leaves out the containers.
func (r *Repository) StoredConfig() json.RawMessage {
	return get[json.RawMessage](r.object, "storedConfig", r.place)
}

// CreateBranch starts a branch at a snapshot.
func (r *Repository) CreateBranch(name, snapshot string) { r.Call(nil, "createBranch", name, snapshot) }

// ResetBranch moves a branch to a snapshot.
func (r *Repository) ResetBranch(name, snapshot string) { r.Call(nil, "resetBranch", name, snapshot) }

// DeleteBranch removes a branch.
func (r *Repository) DeleteBranch(name string) { r.Call(nil, "deleteBranch", name) }

// CreateTag names a snapshot.
func (r *Repository) CreateTag(name, snapshot string) { r.Call(nil, "createTag", name, snapshot) }

// DeleteTag removes a tag, whose name cannot be used again.
func (r *Repository) DeleteTag(name string) { r.Call(nil, "deleteTag", name) }

// Move commits the move of a node, and returns the snapshot. It needs spec 2.
func (r *Repository) Move(branch, from, to, message string) string {
	s := &Session{r.child("rearrangeSession", branch)}
	s.Call(nil, "moveNode", from, to)
	return s.Commit(message)
}

// Session starts a change to a branch.
func (r *Repository) Session(branch string) *Session {
	return &Session{r.child("writableSession", branch)}
}

// A Session is a change that the binding has not yet committed.
type Session struct{ object }

// Set writes a zarr.json or a chunk.
func (s *Session) Set(key string, data []byte) { s.Call(nil, "set", key, data) }

// A Virtual chunk is a range of another object. It may ask for an ETag, or else for a target that is no newer than Modified.
type Virtual struct {
	URL            string
	Offset, Length int64
	ETag           string    `json:",omitempty"`
	Modified       time.Time `json:",omitzero"`
}

// SetVirtual writes a virtual chunk, whether or not a container covers it.
func (s *Session) SetVirtual(key string, v Virtual) { s.Call(nil, "setVirtual", key, v) }

// Delete removes a chunk, or by its zarr.json a node.
func (s *Session) Delete(key string) { s.Call(nil, "delete", key) }

// DeleteDir removes a node and all beneath it.
func (s *Session) DeleteDir(dir string) { s.Call(nil, "deleteDir", dir) }

// Commit returns the new snapshot.
func (s *Session) Commit(message string) string { return get[string](s.object, "commit", message) }

// TryCommit is Commit for a branch that may have moved. It does not rebase.
func (s *Session) TryCommit(message string) (snapshot string, err error) {
	err = s.Try(&snapshot, "commit", message)
	return snapshot, err
}

// Rebase moves the session to its branch's tip, or returns what clashed.
func (s *Session) Rebase() error { return s.Try(nil, "rebase") }
