package zarrio

import (
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

func TestWorkTakenAwayIsDoneOnceElsewhere(t *testing.T) {
	const count = 10_000
	var fn numbered
	var done []int
	pending := fn.SplitRestriction(count, fn.CreateInitialRestriction(count))
	rebalanced := 0
	for len(pending) > 0 {
		tracker := fn.CreateTracker(pending[0])
		pending = pending[1:]
		err := claimEach(tracker, func(n int) error {
			if done = append(done, n); n%7 != 0 {
				return nil
			}
			_, rest, err := tracker.TrySplit(0.5)
			if rest != nil {
				pending, rebalanced = append(pending, rest.(offsetrange.Restriction)), rebalanced+1
			}
			return err
		})
		if err != nil || !tracker.IsDone() {
			t.Fatalf("the tracker is not done: %v", err)
		}
	}
	if slices.Sort(done); rebalanced == 0 || len(done) != count || len(slices.Compact(done)) != count {
		t.Errorf("after %d splits, %d numbers were done", rebalanced, len(done))
	}
}
