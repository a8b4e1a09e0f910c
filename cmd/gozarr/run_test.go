package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

type result struct {
	stdout, stderr string
	code           int
}

// run executes a command line in this process, with no terminal and an empty stdin.
func run(t *testing.T, args ...string) result {
	t.Helper()
	return runWith(t, func(*app) {}, args...)
}

func runWith(t *testing.T, adjust func(*app), args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	a := newApp(strings.NewReader(""), &stdout, &stderr)
	adjust(a)
	code := a.run(t.Context(), args)
	return result{stdout.String(), stderr.String(), code}
}

// mustRun returns the stdout of a command that succeeds.
func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	r := run(t, args...)
	if r.code != 0 {
		t.Fatalf("gozarr %q: exit %d\n%s%s", args, r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// mustFail checks the exit code, and that stderr is one line that holds message.
func mustFail(t *testing.T, code int, message string, args ...string) {
	t.Helper()
	r := run(t, args...)
	if r.code != code || !strings.Contains(r.stderr, message) || strings.Count(r.stderr, "\n") != 1 {
		t.Errorf("gozarr %q: exit %d with %q, want exit %d and one line with %q", args, r.code, r.stderr, code, message)
	}
}

func decodeJSON[T any](t *testing.T, document string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &v); err != nil {
		t.Fatalf("%v in %s", err, document)
	}
	return v
}
