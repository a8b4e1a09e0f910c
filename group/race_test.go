package group_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// compete creates an array or a group, in v2 or v3, as its id says.
func compete(ctx context.Context, st *blobstore.Store, path string, id int) (won bool, err error) {
	s := spec
	s.Format, s.Attributes = 2+id%2, attributes("id", id)
	if id/2%2 == 0 {
		_, err = array.Create(ctx, st, path, s)
	} else {
		_, err = group.Create(ctx, st, path, group.Spec{Format: s.Format, Attributes: s.Attributes})
	}
	if errors.Is(err, gozarr.ErrExists) {
		return false, nil
	}
	return err == nil, err
}

func wantOneWinner(t *testing.T, st *blobstore.Store, path string, winners []int) {
	t.Helper()
	if len(winners) != 1 {
		t.Fatalf("%s: the winners are %v", path, winners)
	}
	n, id := must(node.Load(t.Context(), st, path)), winners[0]
	if n.Attributes().String() != attributes("id", id).String() || n.Format() != 2+id%2 || (n.Array != nil) != (id/2%2 == 0) {
		t.Fatalf("%s: %d won, but the store holds %v", path, id, contents(t, st.Sub(path)))
	}
}

// interleave runs f on several views of one store, each with its own seeded delays
// on a simulated clock.
func interleave(t *testing.T, faults *faultstore.Faults, seed uint64, writers int, f func(st *blobstore.Store, id int)) {
	synctest.Test(t, func(*testing.T) {
		var running sync.WaitGroup
		for id := range writers {
			st := faults.Open(func(op faultstore.Op) error {
				time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, uint64(id<<20|op.N))).IntN(1e6)))
				return nil
			})
			running.Go(func() { f(st, id) })
		}
		running.Wait()
	})
}

func TestRacingCreators(t *testing.T) {
	for seed := range uint64(200) {
		faults := faultstore.New(true)
		var mu sync.Mutex
		var winners []int
		interleave(t, faults, seed, 2+int(seed%7), func(st *blobstore.Store, id int) {
			if must(compete(context.Background(), st, []string{"", "p/x"}[seed%2], id)) {
				mu.Lock()
				defer mu.Unlock()
				winners = append(winners, id)
			}
		})
		wantOneWinner(t, faults.Open(nil), []string{"", "p/x"}[seed%2], winners)
	}
}

func TestRacingUpdatesLoseNothing(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		for seed := range uint64(20) {
			ctx, faults := context.Background(), faultstore.New(true)
			g := populate(t, faults.Open(nil), format)
			check(t, g.Consolidate(ctx))
			interleave(t, faults, seed, 6, func(st *blobstore.Store, id int) {
				g := must(group.Open(ctx, st, ""))
				a := must(g.Array(ctx, "a-x"))
				err := errors.Join(g.UpdateAttributes(ctx, setting(strconv.Itoa(id), id)), a.UpdateAttributes(ctx, setting(strconv.Itoa(id), id)))
				if err := errors.Join(err, errorOf(array.Append(ctx, a, 0, values))); err != nil {
					t.Error(err)
				}
			})
			check(t, g.Refresh(ctx))
			a := must(array.Open(ctx, g.Store(), "a-x"))
			if stale := must(g.Stale(ctx)); g.Attributes().Len() != 7 || a.Attributes().Len() != 6 || a.Shape()[0] != 14 || fmt.Sprintf("%q", stale) != `["a-x"]` {
				t.Fatalf("seed %d: %s, %s, shape %v, stale %q", seed, g.Attributes(), a.Attributes(), a.Shape(), stale)
			}
		}
	})
}

const creatorVariable = "GOZARR_TEST_CREATOR"

// TestMain is also a competing process, which answers each path on its input with
// whether it won.
func TestMain(m *testing.M) {
	id, dir, ok := strings.Cut(os.Getenv(creatorVariable), ",")
	if !ok {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	st := must(blobstore.Open(ctx, dir))
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		fmt.Println(must(compete(ctx, st, paths.Text(), must(strconv.Atoi(id)))))
	}
}

func TestRacingProcesses(t *testing.T) {
	dir := t.TempDir()
	var inputs []io.Writer
	var outputs []*bufio.Reader
	for id := range 5 {
		cmd := exec.Command(must(os.Executable()))
		cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("%s=%d,%s", creatorVariable, id, dir)), os.Stderr
		input := must(cmd.StdinPipe())
		inputs, outputs = append(inputs, input), append(outputs, bufio.NewReader(must(cmd.StdoutPipe())))
		check(t, cmd.Start())
		t.Cleanup(func() { check(t, errors.Join(input.Close(), cmd.Wait())) })
	}
	for round := range 15 {
		path := fmt.Sprintf("%d/x", round)
		for i := range inputs {
			must(fmt.Fprintln(inputs[(i+round)%len(inputs)], path))
		}
		var winners []int
		for id, output := range outputs {
			if must(output.ReadString('\n')) == "true\n" {
				winners = append(winners, id)
			}
		}
		wantOneWinner(t, onDisk(t, dir), path, winners)
	}
}
