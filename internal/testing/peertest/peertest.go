// Package peertest runs Python scripts under the implementations that tests
// compare gozarr with. A test is skipped when its peer is not installed.
package peertest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// MeasuredData returns the folder in which bench/fetch-data has unpacked Debian's ferret-datasets.
func MeasuredData(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("GOZARR_MEASURED_DATA")
	if dir == "" {
		t.Skip("set GOZARR_MEASURED_DATA to a folder that bench/fetch-data has filled")
	}
	return dir
}

// Zarr runs a script with zarr-python, numcodecs, xarray, cftime, netCDF4 and iris-sample-data,
// and returns its output. GDAL's programs lie beside the interpreter.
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
