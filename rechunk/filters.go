package rechunk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// checkFilters returns the reason why a chain's filters may fail on the copy's chunks, or change
// their values. Such chunks hold what the source's never did: the fill value, as padding and in
// place of absent chunks, and elements with new neighbours.
func (r recoder) checkFilters(ctx context.Context, chain []metadata.Codec) error {
	m := r.node.source.Array
	if shapes.Count(m.Shape()) == 0 {
		return nil
	}
	from, to := innermostChunks(m), r.layout.inner
	if to == nil {
		to = largestObject(r.layout.grid)
	}
	for i, c := range chain {
		// These take bytes for elements of some size, which a compressor's output need not be a multiple of.
		if traits, _ := codectraits.Find(c.Name, r.format); traits.V2ID == "shuffle" || traits.Kind == codectraits.ArrayToArray {
			if before, err := r.bind(chain[:i], to); err == nil && !before.Encoded().Exact {
				return fmt.Errorf("%s follows a codec whose output has no fixed length", describeChain(chain[i:i+1]))
			}
		}
	}
	padded := !divides(to, metadata.Grid{Chunks: m.Shape()})
	regrouped := r.node.Selection.regroups()
	if hasInexactDelta(m.Type(), chain) && (padded || regrouped || !slices.Equal(from, to)) {
		return errors.New("delta may round or overflow between new neighbours")
	}
	kept, err := r.keepsFill(chain)
	switch {
	case err != nil && padded:
		return fmt.Errorf("its filters cannot store the fill value %s, which pads the last chunks", m.Fill())
	case kept, m.HasFill() && !regrouped && divides(to, metadata.Grid{Chunks: from}): // Absent chunks stay absent.
		return nil
	case r.node.mayLackChunks(ctx, r.src):
		return fmt.Errorf("its filters cannot keep the fill value %s, which absent chunks read as", m.Fill())
	}
	return nil
}

// hasInexactDelta reports a delta on anything but integers, or into a narrower type.
func hasInexactDelta(elements dtype.Type, chain []metadata.Codec) bool {
	for _, c := range chain {
		config, _ := jsondoc.Value(c.Config).Object()
		typeIn := func(setting string, otherwise dtype.Type) dtype.Type {
			name, _ := config.Get(setting).Text()
			if t, err := dtype.Parse(name); err == nil {
				return t
			}
			return otherwise
		}
		in := typeIn("dtype", elements)
		elements = typeIn("astype", typeIn("encode_dtype", typeIn("data_type", in)))
		integers := (in.Kind() == dtype.KindInt || in.Kind() == dtype.KindUint) && elements.Kind() == in.Kind()
		if c.Name == codectraits.NumcodecsPrefix+"delta" && (!integers || elements.Size() < in.Size()) {
			return true
		}
	}
	return false
}

// keepsFill passes a few elements of the fill value through the codecs that work on elements. It
// reports whether they came back the same, and returns an error if they could not be encoded.
func (r recoder) keepsFill(chain []metadata.Codec) (bool, error) {
	m := r.node.source.Array
	chain = slices.DeleteFunc(slices.Clone(chain), func(c metadata.Codec) bool {
		traits, _ := codectraits.Find(c.Name, r.format)
		return traits.Kind == codectraits.BytesToBytes || c.Name == "transpose" || c.Name == "reshape"
	})
	shape := []int{8}
	p, err := r.bind(chain, shape)
	if err != nil || !slices.ContainsFunc(chain, isLossy(r.format)) {
		return true, nil // What cannot be tried here is still read back during the copy.
	}
	values := dtype.NewBuffer(m.Type(), shape)
	values.Fill(m.Fill())
	stored, err := p.Encode(nil, values)
	if err != nil {
		return false, err
	}
	return p.Decode(values, stored) == nil && values.IsAll(m.Fill()), nil
}

func (r recoder) bind(chain []metadata.Codec, shape []int) (*codec.Pipeline, error) {
	m := r.node.source.Array
	return codec.NewPipeline(chain, codec.Spec{Shape: shape, Type: m.Type(), Fill: m.Fill(), Order: m.ByteOrder(), Format: r.format})
}
