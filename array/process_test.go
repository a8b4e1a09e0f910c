package array_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

const (
	childRole    = "GOZARR_TEST_CHILD"
	writers      = 4
	rowsEach     = 40
	processWidth = 8
)

func TestMain(m *testing.M) {
	role := os.Getenv(childRole)
	if role == "" {
		os.Exit(m.Run())
	}
	id, _ := strconv.Atoi(os.Args[2])
	if err := child(context.Background(), role, os.Args[1], id); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// child announces itself, waits for its input to close, and plays its role.
func child(ctx context.Context, role, dir string, id int) error {
	st, err := blobstore.Open(ctx, "file://"+dir+"?sync=false")
	if err != nil {
		return err
	}
	a, err := array.Open(ctx, st, "")
	if err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = os.Stdin.Read(make([]byte, 1))
	for i := 0; err == nil && (i < rowsEach || role == "churn"); i++ {
		row := i*writers + id
		switch role {
		case "write":
			err = array.Write(ctx, a, sequence(1+row*processWidth, processWidth), array.At(row))
		case "append":
			_, err = array.Append(ctx, a, 0, sequence(1+row*processWidth, processWidth))
		case "churn": // All but the first element, so that each write reads the object too.
			if err = array.Fill(ctx, a, int32(i+1), array.From(i%2)); i == 0 {
				fmt.Println("writing")
			}
		}
	}
	return err
}

type process struct {
	*exec.Cmd
	lines   *bufio.Scanner
	release func() error
}

func startChild(t *testing.T, role, dir string, id int) process {
	processtest.SkipIfEmulated(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], dir, strconv.Itoa(id))
	cmd.Env, cmd.Stderr = append(os.Environ(), childRole+"="+role), os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	p := process{cmd, bufio.NewScanner(stdout), stdin.Close}
	if !p.lines.Scan() {
		t.Fatal("the child did not start")
	}
	return p
}

func TestProcessesLoseNoRows(t *testing.T) {
	const rows = writers * rowsEach
	for name, test := range map[string]struct {
		role string
		spec array.Spec
	}{
		"one chunk":      {"write", array.Spec{Shape: []int{rows, processWidth}, Chunks: []int{rows, processWidth}}},
		"one shard":      {"write", array.Spec{Shape: []int{rows, processWidth}, Chunks: []int{2, processWidth}, Shards: []int{rows, processWidth}}},
		"appenders":      {"append", array.Spec{Shape: []int{0, processWidth}, Chunks: []int{4, processWidth}, Shards: []int{16, processWidth}}},
		"appenders (v2)": {"append", array.Spec{Shape: []int{0, processWidth}, Chunks: []int{7, processWidth}, Format: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			st := localStore(t, dir)
			create(t, st, test.spec)
			var children []process
			for id := range writers {
				children = append(children, startChild(t, test.role, dir, id))
			}
			for _, c := range children {
				must(t, c.release())
			}
			for _, c := range children {
				must(t, c.Wait())
			}
			got := slices.Collect(slices.Chunk(readAll(t, open(t, st)), processWidth))
			if test.role == "append" {
				slices.SortFunc(got, slices.Compare)
			}
			equal(t, "rows", slices.Concat(got...), sequence(1, rows*processWidth))
		})
	}
}

func TestKilledWritersTearNothing(t *testing.T) {
	const chunk = 1 << 17
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(3, 3))
	a := create(t, localStore(t, dir), array.Spec{Shape: []int{2 * chunk}, Chunks: []int{chunk}, Compression: "crc32c"})
	for kill := range 30 {
		c := startChild(t, "churn", dir, 0)
		must(t, c.release())
		if !c.lines.Scan() {
			t.Fatal("the child did not write")
		}
		time.Sleep(time.Duration(rng.IntN(3000)) * time.Microsecond) // Varies where it is caught.
		must(t, c.Process.Kill())
		_ = c.Wait()

		for object := range slices.Chunk(readAll(t, a), chunk) {
			if slices.Min(object[1:]) != slices.Max(object[1:]) || object[1] < 1 {
				t.Fatalf("kill %d left an object that mixes %d and %d", kill, slices.Min(object[1:]), slices.Max(object[1:]))
			}
		}
		must(t, array.Fill[int32](t.Context(), a, -1, array.From(1)))
		equal(t, "the next write", readAll(t, a, array.Indices(1, -1)), []int32{-1, -1})
		equal(t, "keys", keys(t, a.Store()), []string{"c/0", "c/1", "zarr.json"})
	}
}
