// Gozarr reads, writes, converts and checks Zarr arrays. Run "gozarr help" for its
// commands. It exits with 0 on success, 1 on failure and 2 on wrong usage.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/interrupt"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	// A closed pipe becomes an error from Write, so that work can be wound up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore) // a second Ctrl-C does not wait
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	if !a.redirected {
		a.stdout.w = interrupt.Writer(ctx, os.Stdout)
	}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// run executes one command line and returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := newRootCommand(a)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	started := false
	watchStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	a.bar.Close()
	if err == nil {
		err = a.stdout.failure()
	}

	var usage usageError
	switch {
	case err == nil, errors.Is(err, errPipeClosed):
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	case !started, errors.As(err, &usage):
		// Cobra has already called a bad flag value invalid.
		a.notef("gozarr: %s (see '%s --help')", strings.Replace(render.Reword(err.Error()), "flag: invalid argument:", "flag:", 1), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil && isInterruption(ctx, err):
		a.notef("gozarr: interrupted%s", consequence(err))
	default:
		a.notef("gozarr: %s%s", render.Reword(oneLine(err)), consequence(err))
	}
	return exitFailure
}

// watchStart notes when a command's own code begins. Any error before that is about
// the command line.
func watchStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		watchStart(child, started)
	}
}

func isInterruption(ctx context.Context, err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))
}
