package codec

import (
	"encoding/json"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

const transposeName = "transpose"

func init() {
	Register(transposeName, newTranspose)
}

// transpose stores axis order[i] of a chunk as axis i.
type transpose struct {
	order  []int
	out    Spec
	plan   strided.Plan // the stored block is its chunk, and the chunk its result
	letter bool         // the order was "C" or "F", as in drafts of the specification
}

func newTranspose(raw json.RawMessage, in Spec) (Codec, error) {
	var config struct {
		Order json.RawMessage `json:"order"`
	}
	if err := parseConfig(raw, &config); err != nil {
		return nil, err
	}
	identity := identityOrder(len(in.Shape))
	var order []int
	letter := string(config.Order) == `"C"` || string(config.Order) == `"F"`
	if letter {
		if order = identity; string(config.Order) == `"F"` {
			slices.Reverse(order)
		}
	} else if json.Unmarshal(config.Order, &order) != nil || !slices.Equal(slices.Sorted(slices.Values(order)), identity) {
		return nil, invalidf("order %s is not a permutation of %d axes", config.Order, len(in.Shape))
	}
	t := bindTranspose(order, in)
	t.letter = letter
	return t, nil
}

func bindTranspose(order []int, in Spec) *transpose {
	t := &transpose{order: order, out: in}
	t.out.Shape = permute(in.Shape, order)
	all := make(chunkgrid.Selection, len(order))
	for axis, length := range in.Shape {
		all[axis] = chunkgrid.Strided(0, 1, length)
	}
	t.plan.Reset(all, unpermute(shapes.Strides(t.out.Shape), order), shapes.Strides(in.Shape), strided.Unit(in.Type))
	return t
}

func (t *transpose) Encoded() Spec { return t.out }

func (t *transpose) Validate() error {
	if t.letter {
		return invalidf("order must be a list of axes, such as %v", t.order)
	}
	return nil
}

func (t *transpose) EncodeArray(dst, src dtype.Buffer) error {
	t.plan.Gather(dst, src)
	return nil
}

func (t *transpose) DecodeArray(dst, src dtype.Buffer) error {
	t.plan.Scatter(dst, src)
	return nil
}

func identityOrder(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	return order
}

func permute(values, order []int) []int {
	permuted := make([]int, len(order))
	for i, axis := range order {
		permuted[i] = values[axis]
	}
	return permuted
}

func unpermute(permuted, order []int) []int {
	values := make([]int, len(order))
	for i, axis := range order {
		values[axis] = permuted[i]
	}
	return values
}
