package zarrio

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// Package register would spare a reflective call for each block, and take a minute to compile.
func init() { beam.RegisterDoFn(&afterFn{}) }

const (
	// initialSplits is how many pieces a runner starts with. It can cut them further.
	initialSplits = 256
	// maxNumbers keeps a restriction's arithmetic, which is partly in floats, exact.
	maxNumbers = 1 << 53
)

// Beam finds these methods on a splittable DoFn that embeds them. Its element is a count n,
// and its work is the numbers below n, which are never written out as a list.
type numbered struct{}

func (numbered) CreateInitialRestriction(n int64) offsetrange.Restriction {
	return offsetrange.Restriction{End: n}
}

func (numbered) SplitRestriction(_ int64, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(min(initialSplits, r.End-r.Start))
}

func (numbered) RestrictionSize(_ int64, r offsetrange.Restriction) float64 { return r.Size() }

func (numbered) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

// claimEach does the work for each number that the runner has not taken away meanwhile.
func claimEach(tracker *sdf.LockRTracker, work func(n int) error) error {
	for n := tracker.GetRestriction().(offsetrange.Restriction).Start; tracker.TryClaim(n); n++ {
		if err := work(int(n)); err != nil {
			return err
		}
	}
	return nil
}

// after returns a collection of one number, which appears once the step that makes signal has
// ended. A runner holds back a side input until then, even an empty one.
func after(s beam.Scope, signal beam.PCollection, n int) beam.PCollection {
	return beam.ParDo(s, &afterFn{N: int64(n)}, beam.Impulse(s), beam.SideInput{Input: signal})
}

type afterFn struct{ N int64 }

func (f *afterFn) ProcessElement(_ []byte, signal func(*int64) bool, emit func(int64)) error {
	for signal(new(int64)) {
	}
	emit(f.N)
	return nil
}
