// Package peertest runs Python scripts under the implementations that tests
// compare gozarr with. A test is skipped when its peer is not installed.
package peertest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// Zarr runs a script with zarr-python, numcodecs and xarray, and returns its output.
func Zarr(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	return run(t, "GOZARR_ZARR_PYTHON", script, args)
}

// TensorStore runs a script with TensorStore, and returns its output.
func TensorStore(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	return run(t, "GOZARR_TENSORSTORE_PYTHON", script, args)
}

func run(t testing.TB, variable, script string, args []string) []byte {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		t.Skipf("set %s to a Python interpreter that has this peer", variable)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B", script}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return out
}
