package blobstore_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// A cloudModel is an object store behind a gateway that loses replies and delivers requests late.
// Only conditional requests fail, and only those of a [call].
type cloudModel struct {
	blobstore.Lister // nothing lists
	traits           blobstore.Traits
	hashes           bool // versions are hashes of the content

	mu      sync.Mutex
	random  *rand.Rand
	objects map[string]modelObject
	writes  int
	held    []modelRequest
	faults  int
}

type modelObject struct {
	data         []byte
	version, tag string
}

type modelRequest struct {
	call   *call
	key    string
	data   []byte
	delete bool
	blobstore.WriteOptions
}

// A call is one update, as its caller and the store saw it.
type call struct {
	err      error
	returned bool
	applied  int
	late     bool // it was applied after it had returned
}

type callKey struct{}

func (c *cloudModel) Traits() blobstore.Traits { return c.traits }
func (c *cloudModel) Close() error             { return nil }

// travel lets other requests overtake this one. One in twenty is slow enough for several whole updates.
func (c *cloudModel) travel() {
	c.mu.Lock()
	delay := time.Duration(1 + c.random.Int64N(int64(10*time.Millisecond)))
	if c.random.IntN(20) == 0 {
		delay *= 20
	}
	c.mu.Unlock()
	time.Sleep(delay)
}

func (c *cloudModel) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	return c.Read(ctx, key, blobstore.Range{})
}

func (c *cloudModel) Read(_ context.Context, key string, _ blobstore.Range) (blobstore.Object, error) {
	c.travel()
	c.mu.Lock()
	defer c.mu.Unlock()
	o, ok := c.objects[key]
	if !ok {
		return blobstore.Object{}, gozarr.ErrNotFound
	}
	info := blobstore.Info{Size: int64(len(o.data)), Version: o.version}
	return blobstore.Object{Info: info, Tag: o.tag, Body: io.NopCloser(bytes.NewReader(o.data))}, nil
}

func (c *cloudModel) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	return c.send(ctx, modelRequest{key: key, data: bytes.Clone(data), WriteOptions: opts})
}

func (c *cloudModel) Delete(ctx context.Context, key, ifVersion string) error {
	return c.send(ctx, modelRequest{key: key, delete: true, WriteOptions: blobstore.WriteOptions{IfVersion: ifVersion}})
}

func (c *cloudModel) send(ctx context.Context, r modelRequest) error {
	c.travel()
	defer c.travel()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.deliverLate()
	r.call, _ = ctx.Value(callKey{}).(*call)
	fault := c.random.IntN(15)
	if r.call == nil || !r.IfAbsent && r.IfVersion == "" || fault > 2 {
		return c.apply(r)
	}
	switch c.faults++; fault {
	case 0:
		_ = c.apply(r)
	case 1:
		c.held = append(c.held, r)
	}
	return &blobstore.TransientError{Err: errors.New("504 Gateway Timeout")}
}

// deliverLate tries some of the held requests. Those that are refused stay held, for a worse moment.
func (c *cloudModel) deliverLate() {
	var held []modelRequest
	for _, r := range c.held[max(len(c.held)-32, 0):] {
		if c.random.IntN(2) == 0 || c.apply(r) != nil {
			held = append(held, r)
		}
	}
	c.held = held
}

func (c *cloudModel) apply(r modelRequest) error {
	old, exists := c.objects[r.key]
	if r.IfAbsent && exists || r.IfVersion != "" && r.IfVersion != old.version {
		return gozarr.ErrConflict
	}
	if r.call != nil {
		r.call.applied++
		r.call.late = r.call.late || r.call.returned
	}
	if r.delete {
		delete(c.objects, r.key)
		return nil
	}
	c.writes++
	version := fmt.Sprint(c.writes)
	if c.hashes {
		version = fmt.Sprintf("%x", sha256.Sum256(r.data))
	}
	c.objects[r.key] = modelObject{r.data, version, r.Tag}
	return nil
}

// run makes a call of an update.
func (c *cloudModel) run(ctx context.Context, update func(context.Context) error) *call {
	made := new(call)
	err := update(context.WithValue(ctx, callKey{}, made))
	c.mu.Lock()
	defer c.mu.Unlock()
	made.err, made.returned = err, true
	return made
}
