package conformance

import (
	"bytes"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// likeS3 does not promise unique versions, so every update that has room for a nonce gets one.
type likeS3 struct {
	blobstore.Driver
	blobstore.Writer
	blobstore.Lister
}

func (likeS3) Traits() blobstore.Traits { return blobstore.Traits{ConditionalWrites: true} }

func newLikeS3() *blobstore.Store {
	memory := blobstore.NewMemoryDriver()
	return blobstore.New(likeS3{memory, memory.(blobstore.Writer), memory.(blobstore.Lister)})
}

// writeWithNonces writes each compression and layout, with values that compress and values that do not.
// The noise is longer than a block of any format.
func writeWithNonces(t *testing.T, st *blobstore.Store, p peer) (jobs []job) {
	noise := dtype.NewBuffer(dtype.Uint8, []int{1<<20 + 1000})
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Bytes)
	contents := map[string]dtype.Buffer{"byte": patterned(dtype.Uint8, 9), "pattern": patterned(dtype.Uint8, 300_000), "noise": noise}
	for content, values := range contents {
		for _, compression := range compressions {
			for layout, spec := range map[string]array.Spec{"v2": {Format: 2}, "v3": {Format: 3}, "shard": {Format: 3, Shards: []int{values.Len()}}} {
				spec.Shape, spec.Chunks, spec.Type, spec.Compression = []int{values.Len()}, []int{values.Len()}, dtype.Uint8, compression
				hasRoom := compression != "none" && compression != "crc32c"
				if !p.has(spec) || hasRoom == (layout == "shard") {
					continue
				}
				name := strings.ReplaceAll(content+"-"+layout+"-"+compression, ":", "-")
				a, err := array.Create(t.Context(), st, name, spec)
				must(t, err)
				must(t, a.WriteBuffer(t.Context(), values))
				var stored [2][]byte
				for i := range stored {
					must(t, array.Write(t.Context(), a, values.Bytes[:1], array.At(0)))
					stored[i], err = st.Get(t.Context(), name+"/"+a.Metadata().ChunkKey([]int{0}), math.MaxInt)
					must(t, err)
				}
				if bytes.Equal(stored[0], stored[1]) {
					t.Errorf("%s: two updates stored the same bytes", name)
				}
				must(t, a.UpdateAttributes(t.Context(), func(old metadata.Attributes) (metadata.Attributes, error) { return old.With("n", 1) }))
				jobs = append(jobs, job{Path: name, Format: spec.Format, shape: spec.Shape, raw: values.Bytes})
			}
		}
	}
	return jobs
}

func TestNoncesChangeTheBytesAndNoValue(t *testing.T) {
	st := newLikeS3()
	for _, job := range writeWithNonces(t, st, peers[1]) {
		a, err := array.Open(t.Context(), st, job.Path)
		must(t, err)
		whole, err := array.Read[uint8](t.Context(), a)
		must(t, err)
		part, err := array.Read[uint8](t.Context(), a, array.Range(3, 8))
		if must(t, err); !bytes.Equal(whole.Data, job.raw) || !bytes.Equal(part.Data, job.raw[3:8]) {
			t.Errorf("%s reads other values", job.Path)
		}
	}
}

func TestPeersIgnoreNonces(t *testing.T) {
	eachPeer(t, func(t *testing.T, p peer, disk *blobstore.Store, folder string) {
		st := newLikeS3()
		jobs := writeWithNonces(t, st, p)
		for _, f := range loadManifest(t).designed() {
			if f.Unread[p.name] == "" {
				must(t, f.write(t.Context(), st.Sub(f.Name), 2))
				jobs = append(jobs, job{Path: f.Name, Format: f.Recipe.Format, shape: f.Shape, raw: f.expected})
			}
		}
		for entry, err := range st.List(t.Context(), "") {
			must(t, err)
			data, err := st.Get(t.Context(), entry.Key, math.MaxInt)
			must(t, err)
			must(t, disk.Put(t.Context(), entry.Key, data))
		}
		for i := range jobs {
			jobs[i].Path = filepath.Join(folder, jobs[i].Path)
		}
		p.do(t, jobs)
	})
}
