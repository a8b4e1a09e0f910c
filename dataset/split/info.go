// Package split selects rows from the named splits of a dataset, with the split
// language of TensorFlow Datasets. It does no I/O.
//
// A spec is one or more terms joined by "+". A term is "all", the name of a split,
// or a name and a slice in rows, percent or shards:
//
//	train
//	train[100:-100]
//	train[75%:] + test[:10]
//	train[1shard:3shard] + test[-1shard]
//
// Terms are concatenated as written, so a row named twice appears twice.
package split

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// Info describes one split. A dataset's splits are a slice of these, in their
// declared order.
type Info struct {
	Name         string
	ShardLengths []int // rows in each shard; a shard may be empty
}

// Rows returns the number of rows in the split.
func (i Info) Rows() int { return sum(i.ShardLengths) }

// Total returns the number of rows in all the splits.
func Total(splits []Info) int {
	total := 0
	for _, s := range splits {
		total += s.Rows()
	}
	return total
}

// Validate checks that each split has a name that a spec can spell (letters, digits,
// "_" and "-", and not "all"), and shard lengths that can be counted. A name given
// twice is [gozarr.ErrExists].
func Validate(splits []Info) error {
	seen := make(map[string]bool, len(splits))
	total := 0
	for _, s := range splits {
		if s.Name == "" || s.Name == all || nameLength(s.Name) != len(s.Name) {
			return fmt.Errorf(`split name %q: %w: use letters, digits, "_" and "-", and not "all"`, s.Name, gozarr.ErrInvalid)
		}
		if seen[s.Name] {
			return fmt.Errorf("split %q: %w", s.Name, gozarr.ErrExists)
		}
		seen[s.Name] = true
		for shard, length := range s.ShardLengths {
			if length < 0 || length > math.MaxInt-total {
				return fmt.Errorf("split %q: %w: shard %d has length %d", s.Name, gozarr.ErrInvalid, shard, length)
			}
			total += length
		}
	}
	return nil
}

// Diff describes how two datasets' splits differ, one sentence per difference. It is
// empty exactly when every spec means the same instructions in both.
func Diff(first, second []Info) []string {
	var diffs []string
	for _, a := range first {
		b, ok := find(second, a.Name)
		switch {
		case !ok:
			diffs = append(diffs, fmt.Sprintf("split %q is only in the first", a.Name))
		case a.Rows() != b.Rows():
			diffs = append(diffs, fmt.Sprintf("split %q has %d rows in the first and %d in the second", a.Name, a.Rows(), b.Rows()))
		case !slices.Equal(a.ShardLengths, b.ShardLengths):
			diffs = append(diffs, fmt.Sprintf("split %q has shard lengths %v in the first and %v in the second", a.Name, a.ShardLengths, b.ShardLengths))
		}
	}
	for _, b := range second {
		if _, ok := find(first, b.Name); !ok {
			diffs = append(diffs, fmt.Sprintf("split %q is only in the second", b.Name))
		}
	}
	if len(diffs) == 0 && names(first) != names(second) {
		diffs = append(diffs, fmt.Sprintf("the splits are in the order %s in the first and %s in the second", names(first), names(second)))
	}
	return diffs
}

func find(splits []Info, name string) (Info, bool) {
	i := slices.IndexFunc(splits, func(s Info) bool { return s.Name == name })
	if i < 0 {
		return Info{}, false
	}
	return splits[i], true
}

func names(splits []Info) string {
	list := make([]string, len(splits))
	for i, s := range splits {
		list[i] = s.Name
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func sum(values []int) int {
	total := 0
	for _, v := range values {
		total += v
	}
	return total
}
