package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gozarr/gozarr/array"
)

func TestWrongUsageExitsWith2(t *testing.T) {
	mustFail(t, 2, `did you mean "cat"`, "cta")
	mustFail(t, 2, "unknown command", "help", "cta")
	mustFail(t, 2, "missing URL", "cat")
	mustFail(t, 2, "URL is empty", "verify", "")
	mustFail(t, 2, `unexpected argument "b"`, "info", "a", "b")
	mustFail(t, 2, "--nope", "tree", "a", "--nope")
	mustFail(t, 2, "unknown shell", "completion", "csh")
	if r := run(t); r.code != 2 || r.stdout != "" || !strings.Contains(r.stderr, "verify") {
		t.Errorf("no command: %+v", r)
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	wantOutput(t, mustRun(t, "cat", "--help"), "help", "cat")
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script := mustRun(t, "completion", shell); !strings.Contains(script, "__complete") {
			t.Errorf("%s: %.80q", shell, script)
		}
	}
	wantOutput(t, "text\njson\ncsv\nnpy\nraw\n:4\n", "__complete", "cat", "--format", "")

	version = "v1.2.3"
	defer func() { version = "" }()
	wantOutput(t, "gozarr v1.2.3\n", "--version")
	if got := decodeJSON[map[string]string](t, mustRun(t, "version", "--json")); got["version"] != "v1.2.3" {
		t.Errorf("got %v", got)
	}
}

func TestStoredTextCannotCommandATerminal(t *testing.T) {
	const hostile = "x\u009b2J\u202e"
	text := hostile + "\x1b]0;title\a\r"
	dir := t.TempDir()
	url := putArray(t, dir, hostile, array.Spec{DimensionNames: []string{text}}, text)
	mustRun(t, "attrs", url, "--set", text+"="+text, "--set", `list=["`+hostile+`"]`)
	putFile(t, dir, hostile+".txt", "")
	other := t.TempDir()
	putArray(t, other, hostile, array.Spec{}, "")

	commands := [][]string{{"cat", dir}, {"cat", url}, {"cat", url, "--all"}, {"cat", url, "--format=csv"}, {"cat", url, "--format=json"}}
	for _, args := range [][]string{{"tree", dir}, {"info", url}, {"attrs", url}, {"attrs", url, "--get", text}, {"verify", dir}, {"diff", dir, other, "--attrs"}} {
		commands = append(commands, args, append(args[:len(args):len(args)], "--json"))
	}
	for _, args := range commands {
		r := runWith(t, onTerminal, args...)
		if out := r.stdout + r.stderr; strings.ContainsAny(out, "\u009b\u202e\x1b\a\r") || !strings.Contains(out, `\u009b2J`) {
			t.Errorf("gozarr %q printed %q", args, out)
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOutputFailures(t *testing.T) {
	url := putArray(t, t.TempDir(), "", array.Spec{}, oneToN(3)...)
	failWith := func(err error) func(*app) { return func(a *app) { a.stdout.w = failingWriter{err} } }
	for _, command := range []string{"cat", "info", "verify", "plot"} {
		if r := runWith(t, failWith(syscall.EPIPE), command, url); r.code != 0 || r.stderr != "" {
			t.Errorf("%s into a closed pipe: %+v", command, r)
		}
		if r := runWith(t, failWith(errors.New("disk full")), command, url); r.code != 1 || r.stderr != "gozarr: disk full\n" {
			t.Errorf("%s onto a full disk: %+v", command, r)
		}
	}
	putFile(t, url, "c/0", "")
	if r := runWith(t, failWith(syscall.EPIPE), "verify", url); r.code != 1 {
		t.Errorf("a closed pipe hid damage: %+v", r)
	}
}

// catVariable names the array that TestCatProcess prints.
const catVariable = "GOZARR_TEST_CAT"

// TestCatProcess is the child process of TestSignalsAndPipes.
func TestCatProcess(t *testing.T) {
	url := os.Getenv(catVariable)
	if url == "" {
		t.Skip("runs only as a child process")
	}
	os.Args = []string{"gozarr", "cat", url}
	main()
}

func TestSignalsAndPipes(t *testing.T) {
	endless := putArray[int32](t, t.TempDir(), "", array.Spec{Shape: []int{1 << 50}, Chunks: []int{1 << 16}})
	for _, interrupt := range []bool{false, true} {
		if interrupt && runtime.GOOS == "windows" {
			continue
		}
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCatProcess$")
		cmd.Env, cmd.Stderr = append(os.Environ(), catVariable+"="+endless), &stderr
		stdout, err := cmd.StdoutPipe()
		noError(t, err)
		noError(t, cmd.Start())
		_, err = io.ReadFull(stdout, make([]byte, 10))
		noError(t, err)

		code, message := 0, ""
		if interrupt { // with the pipe full and unread
			code, message = 1, "gozarr: interrupted\n"
			noError(t, cmd.Process.Signal(os.Interrupt))
		} else {
			noError(t, stdout.Close())
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code || stderr.String() != message {
			t.Errorf("interrupt %v: %v, with %q", interrupt, err, &stderr)
		}
	}
}
