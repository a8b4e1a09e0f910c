package gathertest

import (
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

func TestVirtualChunksAcrossManifests(t *testing.T) {
	binding, dir := icetest.Start(t), t.TempDir()
	archive := scattered(t, rand.New(rand.NewPCG(1, 4)))
	session := binding.Create(icetest.Place{Dir: dir}, icetest.Config{Split: 4}).Session("main")
	session.Set("zarr.json", []byte(document))
	for chunk, s := range archive.chunks {
		if s.file != "" {
			session.SetVirtual(keyOf(chunk), icetest.Virtual{URL: origin + s.file, Offset: int64(s.from), Length: chunkBytes, ETag: etag})
		}
	}
	session.Commit("virtual chunks")

	for _, address := range []string{dir, dir + "|icechunk://branch.main/"} {
		st := open(t, address, blobstore.WithAllowedRefs(origin, archive.url))
		archive.check(address, st)
		archive.expect(address, upTo(chunkCount))
		checkJobs(t, archive, st)
	}
}
