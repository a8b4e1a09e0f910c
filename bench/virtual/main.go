// Virtual measures Icechunk repositories and kerchunk sets, each against a peer in the same run.
//
//	GOZARR_ZARR_PYTHON=… GOZARR_ICECHUNK_NODE=… GOZARR_MEASURED_DATA=… go run ./bench/virtual [SECTION...]
//
// The sections are chunk, native, netcdf, write and change, and the default is all of them. It fails
// if a value differs from its input or a target is missed.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// rounds is how often two sides take turns, as a machine's speed drifts. Each one's best time counts.
const rounds = 5

//go:embed peer.py
var peerScript string

type section struct {
	name string
	run  func(context.Context, *bench) error
}

// A child's peak memory starts from its parent's, so chunk comes first.
var sections = []section{
	{"chunk", oneChunk}, {"native", readNative}, {"netcdf", readNetCDF}, {"write", writeLarge}, {"change", changeOne},
}

// A bench is one section's folder, which a server on loopback also serves.
type bench struct {
	dir    string
	server *folderServer
	missed error // the targets that were
}

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, wanted []string) (missed error) {
	for _, name := range wanted {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("no section %q: there are chunk, native, netcdf, write and change", name)
		}
	}
	for _, name := range []string{"GOZARR_ZARR_PYTHON", "GOZARR_ICECHUNK_NODE", "GOZARR_MEASURED_DATA"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("set %s: see bench/install-peers, bench/install-icechunk and bench/fetch-data", name)
		}
	}
	for _, s := range sections {
		if len(wanted) > 0 && !slices.Contains(wanted, s.name) {
			continue
		}
		dir, err := os.MkdirTemp("", "gozarr-virtual-")
		if err != nil {
			return err
		}
		b := &bench{dir: dir, server: serveFolder(dir)}
		err = s.run(ctx, b)
		b.server.Close()
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Println()
		missed = errors.Join(missed, b.missed)
	}
	return missed
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// expect notes a target that was not met.
func (b *bench) expect(met bool, format string, args ...any) {
	if !met {
		b.missed = errors.Join(b.missed, fmt.Errorf(format, args...))
	}
}

// A side does its work once, checks the result, and returns the seconds that the work took.
type side func() (seconds float64, err error)

// race returns each side's best time.
func race(rounds int, sides ...side) ([]float64, error) {
	best := slices.Repeat([]float64{math.Inf(1)}, len(sides))
	for range rounds {
		for i, s := range sides {
			seconds, err := s()
			if err != nil {
				return nil, err
			}
			best[i] = min(best[i], seconds)
		}
	}
	return best, nil
}

func timed(work func() error) (seconds float64, err error) {
	runtime.GC() // Neither side pays for the other's garbage.
	start := time.Now()
	err = work()
	return time.Since(start).Seconds(), err
}

// askPython runs a command of peer.py, and decodes what it prints.
func askPython[T []field | float64 | bool](ctx context.Context, args ...string) (answer T, err error) {
	cmd := exec.CommandContext(ctx, os.Getenv("GOZARR_ZARR_PYTHON"), append([]string{"-c", peerScript}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return answer, fmt.Errorf("peer.py %s: %w", args[0], err)
	}
	err = json.Unmarshal(out, &answer)
	return answer, err
}
