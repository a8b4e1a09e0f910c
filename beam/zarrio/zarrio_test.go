package zarrio_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// Pipelines run on Prism inside this process, which is also their worker.
func TestMain(m *testing.M) {
	beam.Init()
	// Beam leaves an empty file in the temporary folder for each job.
	dir := must(os.MkdirTemp("", "zarrio"))
	defer os.RemoveAll(dir)
	os.Setenv("TMPDIR", dir)
	m.Run()
}

func execute(p *beam.Pipeline) error {
	_, err := prism.Execute(context.Background(), p)
	return err
}

// must stops the test binary on an error in setting a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one that mentions %q", err, text)
	}
}

// onEachStore runs a test on local disk and on MinIO. It is given a way to name places there.
func onEachStore(t *testing.T, test func(t *testing.T, url func(name string) string)) {
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t)) })
	t.Run("minio", func(t *testing.T) { test(t, onMinIO(t)) })
}

func onDisk(t *testing.T) func(name string) string {
	dir := t.TempDir()
	return func(name string) string {
		return "file://" + filepath.ToSlash(filepath.Join(dir, name)) + "?sync=false"
	}
}

func open(t *testing.T, url string) *blobstore.Store {
	st := must(blobstore.Open(t.Context(), url))
	t.Cleanup(func() { st.Close() })
	return st
}

func contents(t *testing.T, url string) map[string]string {
	t.Helper()
	st, objects := open(t, url), map[string]string{}
	for entry, err := range st.List(t.Context(), "") {
		check(t, err)
		objects[entry.Key] = string(must(st.Get(t.Context(), entry.Key, 1<<20)))
	}
	return objects
}

func wantSameObjects(t *testing.T, url, wantURL string) {
	t.Helper()
	if got, want := contents(t, url), contents(t, wantURL); !maps.Equal(got, want) || len(got) < 2 {
		t.Fatalf("the %d objects differ from the %d that were wanted", len(got), len(want))
	}
}

func wantUnfinished(t *testing.T, url string) {
	t.Helper()
	if _, err := array.Open(t.Context(), open(t, url), ""); !errors.Is(err, gozarr.ErrNotFound) {
		t.Fatalf("opening an unfinished array gave %v", err)
	}
}

var mapsShape = []int{32, 16, 16}

// createMaps stores 1, 2, 3 and so on, through the flaky codec.
func createMaps(t *testing.T, url string, chunks, shards []int) *metadata.Array {
	a := must(array.Create(t.Context(), open(t, url), "", array.Spec{
		Shape: mapsShape, Chunks: chunks, Shards: shards, Type: dtype.Int32,
		Codecs: []metadata.Codec{{Name: "bytes", Config: []byte(`{"endian":"little"}`)}, {Name: "flaky"}, {Name: "crc32c"}},
	}))
	values := make([]int32, 32*16*16)
	for i := range values {
		values[i] = int32(i + 1)
	}
	check(t, array.Write(t.Context(), a, values))
	return a.Metadata()
}

// flaky is a codec that changes nothing, and fails when the current fault says so. That breaks
// a task half way, on any store.
type flaky struct{ spec codec.Spec }

var fault atomic.Pointer[func(op string, chunk []byte) bool]

func init() {
	codec.Register("flaky", func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) { return flaky{in}, nil })
}

func (f flaky) Encoded() codec.Spec                    { return f.spec }
func (f flaky) Encode(dst, src []byte) ([]byte, error) { return f.pass("encode", dst, src) }
func (f flaky) Decode(dst, src []byte) ([]byte, error) { return f.pass("decode", dst, src) }

func (flaky) pass(op string, dst, src []byte) ([]byte, error) {
	if fails := fault.Load(); fails != nil && (*fails)(op, src) {
		return nil, errors.New("injected failure")
	}
	return append(dst, src...), nil
}

func inject(t *testing.T, fails func(op string, chunk []byte) bool) (stop func()) {
	fault.Store(&fails)
	stop = func() { fault.Store(nil) }
	t.Cleanup(stop)
	return stop
}

// failSomeOnce fails the first encoding and the first decoding of one chunk in eight or so.
// Its result ends that, and checks that both kinds of failure happened.
func failSomeOnce(t *testing.T) (stop func()) {
	var failed, ops sync.Map
	end := inject(t, func(op string, chunk []byte) bool {
		sum := crc32.ChecksumIEEE(chunk)
		if _, before := failed.LoadOrStore(fmt.Sprint(op, sum), true); before || sum%8 != 0 {
			return false
		}
		ops.Store(op, true)
		return true
	})
	return func() {
		end()
		for _, op := range []string{"encode", "decode"} {
			if _, ok := ops.Load(op); !ok {
				t.Errorf("no failure to %s was injected", op)
			}
		}
	}
}
