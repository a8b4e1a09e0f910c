// Package processtest serves tests that start the test binary again.
package processtest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	aloneVariable = "GOZARR_TEST_ALONE"
	timeCap       = 3 * time.Minute
)

// SkipIfEmulated skips a test that would start its own binary, which the system cannot run.
func SkipIfEmulated(t *testing.T) {
	if os.Getenv("GOZARR_TEST_EMULATED") != "" {
		t.Skip("an emulated test cannot start itself")
	}
}

// Alone reports whether a test or subtest has the process to itself. If not, it runs the
// test in a new one, with more variables and a cap on time, and the caller must return.
func Alone(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv(aloneVariable) != "" {
		return true
	}
	SkipIfEmulated(t)
	ctx, cancel := context.WithTimeout(t.Context(), timeCap)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$")
	child.Env = append(append(os.Environ(), aloneVariable+"=1"), env...)
	if output, err := child.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}
