// Package icetest drives Icechunk's own Node binding, so that tests can exchange repositories with it.
// A test is skipped when the binding is not installed. A method that returns no error fails the test instead.
package icetest

import (
	"bytes"
	"cmp"
	_ "embed" // for the driver
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

//go:embed driver.js
var driver string

// patience is how long one call may take before the binding is taken to hang.
const patience = 2 * time.Minute

// A Binding is one Node process. It answers one call at a time, so racing writers need one each.
type Binding struct {
	t      testing.TB
	mu     sync.Mutex
	cmd    *exec.Cmd
	in     io.Writer
	out    *json.Decoder
	stderr bytes.Buffer
}

// Start starts the Node at GOZARR_ICECHUNK_NODE, which ends with the test.
func Start(t testing.TB) *Binding {
	t.Helper()
	node := os.Getenv("GOZARR_ICECHUNK_NODE")
	if node == "" {
		t.Skip("set GOZARR_ICECHUNK_NODE to the program icechunk/node that bench/install-icechunk makes")
	}
	b := &Binding{t: t, cmd: exec.Command(node, "-e", driver)}
	// Without the user's environment, the binding finds no credentials or proxy of its own.
	b.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "NO_COLOR=1"}
	b.cmd.Stderr = &b.stderr
	in, inErr := b.cmd.StdinPipe()
	out, outErr := b.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, b.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	b.in, b.out = in, json.NewDecoder(out)
	t.Cleanup(b.stop)
	return b
}

func (b *Binding) stop() {
	_ = b.cmd.Process.Kill()
	_ = b.cmd.Wait()
}

// An object is a repository or a session in the Node process. Number 0 is the binding itself.
type object struct {
	binding *Binding
	number  int
}

// Try calls any method of the binding's object, or reads a property, and decodes the answer into result, which may
// be nil. A session also has the methods of its store. The error is the binding's refusal.
func (o object) Try(result any, method string, args ...any) error {
	b := o.binding
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	defer time.AfterFunc(patience, func() { _ = b.cmd.Process.Kill() }).Stop()

	var reply struct {
		Result json.RawMessage
		Error  string
	}
	err := json.NewEncoder(b.in).Encode(map[string]any{"target": o.number, "method": method, "args": append([]any{}, args...)})
	if err == nil {
		err = b.out.Decode(&reply)
	}
	if err == nil && result != nil && reply.Result != nil {
		err = json.Unmarshal(reply.Result, result)
	}
	if err != nil {
		b.stop()
		b.t.Fatalf("the binding did not answer %s: %v\n%s", method, err, &b.stderr)
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

// Call is Try for a call that must succeed.
func (o object) Call(result any, method string, args ...any) {
	o.binding.t.Helper()
	if err := o.Try(result, method, args...); err != nil {
		o.binding.t.Fatalf("the binding refused %s %.200v: %v", method, args, err)
	}
}

func get[T any](o object, method string, args ...any) (result T) {
	o.binding.t.Helper()
	o.Call(&result, method, args...)
	return result
}

// child calls a method that returns a repository or a session.
func (o object) child(method string, args ...any) object {
	o.binding.t.Helper()
	return object{o.binding, get[int](o, method, args...)}
}

// S3 is a server that the test has started, with its credentials.
type S3 struct{ Endpoint, User, Secret string }

// A Place holds a repository: a folder, or else a prefix in a bucket.
type Place struct {
	Dir            string
	S3             S3
	Bucket, Prefix string
}

// A Container lets the binding read virtual chunks under a prefix, which ends in a slash:
// "file:///folder/", or "s3://bucket/" with its server.
type Container struct {
	Prefix string
	S3     S3
}

// Config says what repository to create. Zero values leave the binding's defaults.
type Config struct {
	Spec          int // 1, or by default 2
	InlineBytes   int // chunks up to this size lie in their manifest; by default 512
	Split         int // a manifest spans this many chunks along each axis
	CompressAfter int // a manifest of this many virtual chunks compresses their locations; by default 1000
	Containers    []Container
	More          map[string]any // other fields of the binding's RepositoryConfig
}

// settings returns the binding's RepositoryConfig, without the containers.
func (c Config) settings() map[string]any {
	manifest := map[string]any{}
	if c.Split > 0 {
		sizes := []any{map[string]any{"condition": "Any", "num_chunks": c.Split}}
		manifest["splitting"] = map[string]any{"split_sizes": [][]any{{"any_array", sizes}}}
	}
	if c.CompressAfter > 0 {
		manifest["virtual_chunk_location_compression"] = map[string]int{"min_num_chunks": c.CompressAfter}
	}
	config := map[string]any{}
	if len(manifest) > 0 {
		config["manifest"] = manifest
	}
	if c.InlineBytes > 0 {
		config["inlineChunkThresholdBytes"] = c.InlineBytes
	}
	maps.Copy(config, c.More)
	return config
}

// Create makes a repository.
func (b *Binding) Create(place Place, c Config) *Repository {
	b.t.Helper()
	return &Repository{object{binding: b}.child("create", place, cmp.Or(c.Spec, 2), c.settings(), c.Containers), place}
}

// Open opens a repository. The containers replace any that it has of the same prefix, and no others can be read.
func (b *Binding) Open(place Place, containers ...Container) *Repository {
	b.t.Helper()
	return b.OpenWith(place, Config{Containers: containers})
}

// OpenWith is Open with settings that take the place of the stored ones, and are not saved. Spec is ignored.
func (b *Binding) OpenWith(place Place, c Config) *Repository {
	b.t.Helper()
	return &Repository{object{binding: b}.child("open", place, c.settings(), c.Containers), place}
}
