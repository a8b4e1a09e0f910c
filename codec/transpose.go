package codec

import (
	"encoding/json"
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

const transposeName = "transpose"

func init() {
	RegisterWithTraits(transposeName, newTranspose, Traits{Kind: ArrayToArray, Lossless: true})
}

// transpose stores axis order[i] of a chunk as axis i. It moves no element itself: the next
// stage does that, by its strides.
type transpose struct {
	base
	order []int
}

func newTranspose(raw json.RawMessage, in Spec) (Codec, error) {
	order, letter, err := shapes.ParseOrder(raw, len(in.Shape))
	if err != nil {
		return nil, invalidf("%v", err)
	}
	t := &transpose{base{out: in}, order}
	t.out.Shape = shapes.Permute(in.Shape, order)
	t.out.transposed = in.transposed || !slices.IsSorted(order)
	if letter {
		config, _ := json.Marshal(map[string][]int{"order": order}) // Numbers cannot fail.
		t.problem = mendable(invalidf("order must be a list of axes, such as %v", order), config)
	}
	return t, nil
}
