package codec

import (
	"encoding/json"
	"slices"
)

const transposeName = "transpose"

func init() {
	RegisterWithTraits(transposeName, newTranspose, Traits{Kind: ArrayToArray, Lossless: true})
}

// transpose stores axis order[i] of a chunk as axis i. It moves no element itself: the next
// stage does that, by its strides.
type transpose struct {
	order  []int
	out    Spec
	letter bool // the order was "C" or "F", as in drafts of the specification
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
	t := &transpose{order: order, out: in, letter: letter}
	t.out.Shape = permute(in.Shape, order)
	return t, nil
}

func (t *transpose) Encoded() Spec { return t.out }

func (t *transpose) Validate() error {
	if t.letter {
		return invalidf("order must be a list of axes, such as %v", t.order)
	}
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
