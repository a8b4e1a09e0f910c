package array_test

import (
	"os"
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/faultstore"
)

func TestDefaultBudgetOutlivesASynctestBubble(t *testing.T) {
	// The budget's first use must be in the bubble, so the test needs a process to itself.
	if os.Getenv("GOZARR_TEST_EMULATED") != "" {
		t.Skip("an emulated test cannot start itself")
	}
	const alone = "GOZARR_TEST_ALONE"
	if os.Getenv(alone) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), alone+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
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
