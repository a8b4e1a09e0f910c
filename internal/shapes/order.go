package shapes

import (
	"encoding/json"
	"fmt"
	"slices"
)

// ParseOrder reads the configuration of a transpose codec: axis order[i] is stored as axis i.
// Letter is set if the order was "C" or "F", as in drafts of the specification.
func ParseOrder(raw json.RawMessage, rank int) (order []int, letter bool, err error) {
	var config struct{ Order json.RawMessage }
	if err := json.Unmarshal(raw, &config); err != nil {
		return nil, false, fmt.Errorf("configuration: %w", err)
	}
	switch string(config.Order) {
	case `"F"`:
		order = Identity(rank)
		slices.Reverse(order)
		return order, true, nil
	case `"C"`:
		return Identity(rank), true, nil
	}
	if json.Unmarshal(config.Order, &order) != nil || !slices.Equal(slices.Sorted(slices.Values(order)), Identity(rank)) {
		return nil, false, fmt.Errorf("order %s is not a permutation of %d axes", config.Order, rank)
	}
	return order, false, nil
}

// Identity returns the order that changes nothing.
func Identity(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	return order
}

// Permute returns a value for each stored axis, given one for each axis of a chunk.
func Permute(values, order []int) []int {
	permuted := make([]int, len(order))
	for i, axis := range order {
		permuted[i] = values[axis]
	}
	return permuted
}

// Unpermute undoes [Permute].
func Unpermute(permuted, order []int) []int {
	values := make([]int, len(order))
	for i, axis := range order {
		values[axis] = permuted[i]
	}
	return values
}
