package inspect

import (
	"errors"
	"math/big"

	"github.com/gozarr/gozarr"
)

// A FindingKind classifies a [Finding].
type FindingKind string

// The kinds of finding. A dataset adds those of [dataset.ProblemKind], and more may be added.
const (
	// Corrupt is a chunk, a shard or a metadata document that is damaged.
	Corrupt FindingKind = "corrupt"
	// Unreadable is an object that the store would not give.
	Unreadable FindingKind = "unreadable"
	// Unsupported is a node that cannot be decoded, and so was not checked.
	Unsupported FindingKind = "unsupported"
	// Missing is a chunk that is not stored, as is normal where all is the fill value.
	Missing FindingKind = "missing"
	// Stray is an object that belongs to no node, and that no convention accounts for.
	Stray FindingKind = "stray"
	// Stale is a node whose consolidated copy differs from it.
	Stale FindingKind = "stale"
	// UnfinishedAppend is a group whose append is running or was interrupted. What that has
	// written so far is neither stray nor stale, and must not be deleted.
	UnfinishedAppend FindingKind = "unfinished-append"
	// BadDimension is a group that xarray refuses for its dimensions, such as one that has two
	// lengths. The levels of an image pyramid are no such finding.
	BadDimension FindingKind = "dimension"
	// BadAttribute is an array that xarray refuses for an attribute, such as a plain number as
	// the _FillValue of floats in Zarr v3.
	BadAttribute FindingKind = "attribute"
)

// A Finding is something that [Verify] noticed.
type Finding struct {
	Kind FindingKind
	// Key is an object's key or a node's path, in the store.
	Key string
	// Detail says more, for people to read. It may be empty.
	Detail string
	// Fatal is false for what a healthy store may have too: missing chunks, stray objects, and
	// what only xarray refuses. [WithStrict] makes those fatal, and in a dataset a missing chunk
	// always is.
	Fatal bool
}

// A Report is the result of [Verify].
type Report struct {
	// OK is true if no finding is fatal.
	OK bool
	// Arrays counts the arrays, and Objects the chunks and shards that were decoded or tried.
	Arrays  int
	Objects int64
	// Findings are sorted by key.
	Findings []Finding
	// Counts has the number of findings of each kind, with every missing chunk whether or not
	// it is named. A sparse array can lack more chunks than an int64 counts. A kind that was
	// not found has no entry, so look for nil before using a count.
	Counts map[FindingKind]*big.Int
	// Listed is false if the store cannot list. Every key of each grid was then tried, and
	// nothing stray or stale could be found.
	Listed bool
}

// fail reports an error under the kind that it wraps.
func (v *verifier) fail(key string, err error) {
	kind := Unreadable
	switch {
	case errors.Is(err, gozarr.ErrCorrupt):
		kind = Corrupt
	case errors.Is(err, gozarr.ErrUnsupported), errors.Is(err, gozarr.ErrTooLarge):
		kind = Unsupported
	}
	v.note(Finding{kind, key, err.Error(), true})
}

func (v *verifier) note(f Finding) { v.noteMany(f, big.NewInt(1)) }

// noteMany reports one finding that stands for several.
func (v *verifier) noteMany(f Finding, count *big.Int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if before := v.report.Counts[f.Kind]; before != nil {
		count = new(big.Int).Add(before, count)
	}
	v.report.Counts[f.Kind] = count
	v.report.OK = v.report.OK && !f.Fatal
	if v.onFinding != nil {
		v.onFinding(f)
	} else {
		v.report.Findings = append(v.report.Findings, f)
	}
}

// advance counts one object as looked at.
func (v *verifier) advance() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.meter.add(1)
}
