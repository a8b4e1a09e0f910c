package blobstore_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

const childRounds = 100

// TestMain lets the test binary stand in for another program that writes the store.
func TestMain(m *testing.M) {
	if job := os.Getenv("BLOBSTORE_TEST_JOB"); job != "" {
		if err := runChild(job, os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func runChild(job, dir string) error {
	ctx := context.Background()
	s, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	if err != nil {
		return err
	}
	fmt.Println()
	_, _ = os.Stdin.Read(make([]byte, 1)) // All start together, when the parent closes it.
	for i := 0; err == nil && (job == "replace" || i < childRounds); i++ {
		if job == "replace" {
			err = s.Put(ctx, "c/0", generation(byte(i)))
		} else {
			err = s.Update(ctx, "c/log", noLimit, appending(job))
		}
	}
	return err
}

func generation(n byte) []byte { return bytes.Repeat([]byte{n}, 200_000+int(n)*1000) }

// startChild returns a process that is ready, and the function that sets it going.
func startChild(t *testing.T, job, dir string) (*exec.Cmd, func() error) {
	child := exec.CommandContext(t.Context(), os.Args[0], dir)
	child.Env, child.Stderr = append(os.Environ(), "BLOBSTORE_TEST_JOB="+job), os.Stderr
	stdin, err := child.StdinPipe()
	must(t, err)
	stdout, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	_, err = stdout.Read(make([]byte, 1))
	must(t, err)
	return child, stdin.Close
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	children := map[*exec.Cmd]func() error{}
	for _, mark := range "abcd" {
		child, start := startChild(t, string(mark), dir)
		children[child] = start
	}
	for _, start := range children {
		must(t, start())
	}
	for child := range children {
		must(t, child.Wait())
	}
	log, err := open(t, dir).Get(t.Context(), "c/log", noLimit)
	must(t, err)
	for _, mark := range "abcd" {
		if n := strings.Count(string(log), string(mark)); n != childRounds {
			t.Errorf("%d of the %d updates of %c are there", n, childRounds, mark)
		}
	}
	wantFiles(t, dir+"/c", "log")
}

func TestKilledWritersTearNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir, blobstore.WithoutSync())
	must(t, s.Put(t.Context(), "c/0", generation(0)))
	for midWrite, kills := 0, 0; midWrite < 30; kills++ {
		if kills == 1000 {
			t.Fatalf("only %d kills came in mid-write", midWrite)
		}
		child, start := startChild(t, "replace", dir)
		must(t, start())
		time.Sleep(rand.N(2 * time.Millisecond))
		for deadline := time.Now().Add(time.Second); !exists(dir+"/c/0.__lock") && time.Now().Before(deadline); {
			runtime.Gosched()
		}
		must(t, child.Process.Kill())
		_ = child.Wait()
		if exists(dir + "/c/0.__lock") {
			midWrite++
		}
		got, err := s.Get(t.Context(), "c/0", noLimit)
		if must(t, err); len(got) == 0 || !bytes.Equal(got, generation(got[0])) {
			t.Fatalf("a torn object of %d bytes", len(got))
		}
		wantKeys(t, s, "c/0")
		must(t, s.Put(t.Context(), "c/0", generation(0)))
		wantFiles(t, dir+"/c", "0")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestSharesLocksWithTensorStore(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the locks are only known to meet on Linux")
	}
	t.Parallel()
	const theirs = 300
	dir := t.TempDir()
	s := open(t, dir, blobstore.WithoutSync())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ours := make(chan int, 1)
	go func() {
		n := 0
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			err := s.Update(ctx, "log", noLimit, func(old []byte, exists bool) (blobstore.Change, error) {
				time.Sleep(time.Millisecond) // A writer that ignored the lock would get in here.
				return appending("g")(old, exists)
			})
			if err == nil {
				n++
			}
		}
		ours <- n
	}()
	peertest.TensorStore(t, "testdata/tensorstore_append.py", dir, "log", strconv.Itoa(theirs))
	stop()
	want := <-ours
	log, err := s.Get(t.Context(), "log", noLimit)
	must(t, err)
	if g, ts := bytes.Count(log, []byte("g")), bytes.Count(log, []byte("t")); g != want || ts != theirs || len(log) != g+ts {
		t.Errorf("kept %d of our %d updates and %d of TensorStore's %d", g, want, ts, theirs)
	}
	if !bytes.Contains(log, []byte("tgt")) && !bytes.Contains(log, []byte("tggt")) {
		t.Error("the two never took turns")
	}
}
