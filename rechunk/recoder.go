package rechunk

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/metadata"
)

// A recoder makes the metadata of a readable array whose chunks are encoded anew.
type recoder struct {
	node   *plannedNode
	src    *blobstore.Store
	format int
	layout layout
}

// withNearestCodecs gives the copy its source's codecs if they can write it. Otherwise it
// gives it their compressors alone, or else the default compression, and warns.
func (r recoder) withNearestCodecs(ctx context.Context) (*metadata.Array, error) {
	m := r.node.source.Array
	own, err := carriedOver(m, m.Format())
	if err != nil {
		return nil, err
	}
	chain, flaws, obstacle := r.mended(carriedOver(m, r.format))
	if obstacle == nil {
		obstacle = r.checkFilters(ctx, chain)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if obstacle != nil {
		if chain, _, err = r.mended(compressorsOf(m, own, r.format)); err != nil {
			if chain, err = compressing(m, r.format, ""); err != nil {
				return nil, err
			}
		}
	}
	copy, err := r.build(chain, nil)
	switch {
	case err != nil:
		return nil, err
	case obstacle != nil:
		r.node.warnf(gozarr.WarnCodecsChanged, "its codecs change from %s to %s, and every value is kept: %s",
			describeChain(own), describeChain(chain), reason(obstacle))
	case flaws != nil:
		r.node.warnf(gozarr.WarnCodecsChanged, "its codecs' settings were corrected, and every value is kept: %s", strings.Join(flaws, "; "))
	}
	if r.format < m.Format() && slices.ContainsFunc(own, isCRC32C) && !slices.ContainsFunc(chain, checksumInV2) {
		r.node.warnf(gozarr.WarnCodecsChanged, "its chunks now have no checksum, since few readers of Zarr v2 know crc32c; zstd and gzip have their own")
	}
	return copy, nil
}

// mended returns a chain for the copy's innermost chunks with settings that may be written, and
// what was wrong with those that it replaced.
func (r recoder) mended(chain []metadata.Codec, err error) (_ []metadata.Codec, flaws []string, _ error) {
	flat := r
	if r.layout.inner != nil {
		flat.layout = layout{grid: metadata.Grid{Chunks: r.layout.inner}}
	}
	for err == nil {
		var m *metadata.Array
		if m, err = flat.describe(chain); err != nil {
			break
		}
		chain = m.Codecs()
		var flaw *codectraits.Mendable
		// One round mends one codec, so a chain that needs more rounds is past mending.
		if err = checkWritable(m); !errors.As(err, &flaw) || len(flaws) > len(chain) {
			break
		}
		chain[flaw.Index].Config, flaws, err = flaw.Config, append(flaws, reason(err)), nil
	}
	return chain, flaws, err
}

// build returns the copy's metadata with a chain for its innermost chunks.
func (r recoder) build(chain []metadata.Codec, err error) (*metadata.Array, error) {
	if err != nil {
		return nil, err
	}
	if r.layout.inner != nil {
		if chain, err = sharded(r.node.source.Array, r.layout.inner, chain); err != nil {
			return nil, err
		}
	}
	m, err := r.describe(chain)
	if err != nil {
		return nil, err
	}
	return m, checkWritable(m)
}

// describe returns the copy's metadata with a whole chain, which it does not check.
func (r recoder) describe(chain []metadata.Codec) (*metadata.Array, error) {
	spec, err := r.node.source.Array.Spec().ToFormat(r.format)
	if err != nil {
		return nil, err
	}
	spec.Grid, spec.Codecs = r.layout.grid, chain
	return metadata.NewArray(spec)
}

// compressorsOf returns a chain without its filters. It fails for a chain with a codec that only
// decodes, whose compressors were chosen for that codec's output. JSON is only a way to spell values.
func compressorsOf(m *metadata.Array, chain []metadata.Codec, format int) ([]metadata.Codec, error) {
	chain = slices.DeleteFunc(slices.Clone(chain), func(c metadata.Codec) bool { return c.Name == codectraits.JSONName })
	if err := codec.CheckEncodable(chain, m.Format()); err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(chain, func(c metadata.Codec) bool {
		traits, _ := codectraits.Find(c.Name, m.Format())
		return traits.Kind != codectraits.BytesToBytes || !traits.Lossless || traits.V2ID == "shuffle" || traits.V2ID == "base64"
	})
	if !slices.ContainsFunc(kept, func(c metadata.Codec) bool { return !isCRC32C(c) }) {
		return nil, errors.New("no compressor is left")
	}
	serializer, err := compressing(m, m.Format(), "none")
	if err != nil {
		return nil, err
	}
	return translate(m, append(serializer, kept...), format)
}

func checksumInV2(c metadata.Codec) bool {
	traits, _ := codectraits.Find(c.Name, 2)
	return traits.Checksum || traits.V2ID == "zstd"
}

func describeChain(chain []metadata.Codec) string {
	names := make([]string, len(chain))
	for i, c := range chain {
		names[i] = strings.TrimPrefix(c.Name, codectraits.NumcodecsPrefix)
	}
	return strings.Join(names, " + ")
}

// reason returns the text of an error without its class, which a warning has no use for.
func reason(err error) string {
	text := err.Error()
	for _, class := range []error{gozarr.ErrInvalid, gozarr.ErrUnsupported, gozarr.ErrType} {
		text = strings.ReplaceAll(text, class.Error()+": ", "")
	}
	return text
}
