package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

// app is a command's surroundings. Data goes to stdout, and all else to stderr.
type app struct {
	stdin  io.Reader
	stdout *output
	stderr io.Writer
	// columns is the width of stdout if that is a terminal, and otherwise 0.
	columns int
	// redirected is whether stdout is a file. A pipe may lead to a pager on the screen.
	redirected bool
	// interactive is whether stderr is a terminal that can show progress.
	interactive bool
	bar         *progress.Bar // the latest, or nil

	storeMu       sync.Mutex
	storeWarnings []gozarr.Warning
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{
		stdin: stdin, stdout: &output{w: stdout}, stderr: stderr,
		columns:     terminalWidth(stdout),
		redirected:  isFile(stdout),
		interactive: terminalWidth(stderr) > 0 && os.Getenv("TERM") != "dumb",
	}
}

const defaultColumns = 80

// terminalWidth returns 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return defaultColumns
}

// startProgress replaces any earlier bar. The result works even where none is shown.
func (a *app) startProgress(label string, total int64, unit progress.Unit) *progress.Bar {
	a.bar.Close()
	if a.interactive {
		a.bar = progress.Start(a.stderr, cmp.Or(terminalWidth(a.stderr), defaultColumns), label, total, unit)
	}
	return a.bar
}

// printf writes to stdout. A failure is reported when the command ends.
func (a *app) printf(format string, args ...any) {
	a.bar.Hide(func() { fmt.Fprintf(a.stdout, format, args...) })
}

// notef writes one line to stderr.
func (a *app) notef(format string, args ...any) {
	line := render.Escape(fmt.Sprintf(format, args...))
	a.bar.Hide(func() { fmt.Fprintln(a.stderr, line) })
}

// warn writes a warning to stderr. It leaves the exit code alone.
func (a *app) warn(w gozarr.Warning) { a.notef("warning: %s", w) }

// warnOfStore is warn for what a store finds doubtful, which it also keeps for --json.
func (a *app) warnOfStore(w gozarr.Warning) {
	a.storeMu.Lock()
	defer a.storeMu.Unlock()
	a.storeWarnings = append(a.storeWarnings, w)
	a.warn(w)
}

// withStoreWarnings returns a command's own warnings and those of its stores. It is never nil.
func (a *app) withStoreWarnings(own []gozarr.Warning) []gozarr.Warning {
	a.storeMu.Lock()
	defer a.storeMu.Unlock()
	return append(append([]gozarr.Warning{}, own...), a.storeWarnings...)
}

// reportf tells someone who is watching what was done. Scripts hear nothing.
func (a *app) reportf(format string, args ...any) {
	if a.bar.Close(); a.interactive {
		a.notef(format, args...)
	}
}

// printJSON writes one document to stdout, like printf.
func (a *app) printJSON(v any) error {
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	a.printf("%s", render.EscapeJSON(document.Bytes()))
	return nil
}

// printFields writes names and values in two columns, leaving out empty values.
func (a *app) printFields(fields ...[2]string) {
	var rows [][]string
	for _, f := range fields {
		if f[1] != "" {
			rows = append(rows, f[:])
		}
	}
	a.printf("%s", render.Table(rows))
}

// errPipeClosed stops a command whose reader has seen enough, which is no failure.
var errPipeClosed = errors.New("stdout is closed")

// output remembers its first failure, and tells a closed stdout from a broken
// connection to a store.
type output struct {
	w   io.Writer
	mu  sync.Mutex
	err error
}

func (o *output) Write(p []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		if n, o.err = o.w.Write(p); isClosedPipe(o.err) {
			o.err = errPipeClosed
		}
	}
	return n, o.err
}

func (o *output) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func isClosedPipe(err error) bool {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData))
}

// isFile reports whether w is a file or a device, and not a terminal or a pipe.
func isFile(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok || terminalWidth(f) > 0 {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0
}
