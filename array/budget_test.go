package array_test

import (
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

func TestDefaultBudgetOutlivesASynctestBubble(t *testing.T) {
	// The budget's first use must be in the bubble, so the test needs a process to itself.
	if !processtest.Alone(t) {
		return
	}
	use := func(t *testing.T) {
		a := create(t, faultstore.New(true).Open(nil), array.Spec{Shape: []int{8}, Chunks: []int{2}, Compression: "crc32c"})
		must(t, array.Write(t.Context(), a, sequence(1, 8)))
		equal(t, "values", readAll(t, a), sequence(1, 8))
	}
	synctest.Test(t, use)
	use(t)
	synctest.Test(t, use)
}
