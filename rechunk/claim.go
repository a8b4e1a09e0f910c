package rechunk

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
)

// claim returns what tells this copy from any other.
func (p *Plan) claim(ctx context.Context, src *blobstore.Store) (staging.Claim, error) {
	plan, err := p.digest()
	if err != nil {
		return staging.Claim{}, err
	}
	sample, err := p.sampleSource(ctx, src)
	return staging.Claim{Source: src.PinnedURL(), Plan: plan, Sample: sample}, err
}

func (p *Plan) digest() (string, error) {
	// It is the same copy whether its codecs were chosen or named.
	named := *p
	named.chosen, named.nodes = nil, nil
	for _, n := range p.nodes {
		quiet := *n
		quiet.Warnings = nil
		named.nodes = append(named.nodes, &quiet)
	}
	encoded, err := named.MarshalJSON()
	return digest(encoded), err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// sampleSource digests the size and the tail, where checksums and shard indexes are, of a
// few chunks and documents. That tells a source that was written anew under the same metadata from the
// one a copy began with. It cannot notice every changed chunk.
func (p *Plan) sampleSource(ctx context.Context, src *blobstore.Store) (string, error) {
	const arrays, tailBytes = 4, 4096
	var keys []string
	if root := p.nodes[0]; root.Consolidated && root.source.Format() == 2 {
		keys = append(keys, node.Zmetadata) // which may be the only document
	}
	passes := p.stages[0]
	for i := 0; i < len(passes); i += shapes.CeilDiv(len(passes), arrays) {
		keys = append(keys, node.Key(passes[i].node.Path, map[int]string{2: node.Zarray, 3: node.ZarrJSON}[passes[i].in.Format()]))
		for _, coords := range passes[i].node.samples(passes[i].sourceGrid) {
			keys = append(keys, passes[i].sourceKeys.Spellings(coords)...)
		}
	}
	tail := func(key string) ([]byte, error) {
		object, err := src.Snapshot(new(contentcoding.Request).In(ctx), key, blobstore.Info{})
		if err != nil {
			return nil, err
		}
		defer object.Close()
		info, err := object.Info(ctx)
		if err != nil {
			return nil, err
		}
		data := make([]byte, min(info.Size, tailBytes))
		if len(data) > 0 {
			err = object.ReadAt(ctx, data, info.Size-int64(len(data)))
		}
		return fmt.Appendf(data, "%s %d\n", key, info.Size), err
	}
	tails := make([][]byte, len(keys))
	var group errgroup.Group
	for i, key := range keys {
		group.Go(func() (err error) {
			if tails[i], err = tail(key); errors.Is(err, gozarr.ErrNotFound) {
				tails[i], err = nil, nil
			}
			return err
		})
	}
	err := group.Wait()
	return digest(slices.Concat(tails...)), err
}
