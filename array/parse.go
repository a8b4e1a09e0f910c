package array

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
)

// ParseSelection reads a NumPy subscript without its outer brackets, such as
// "0:10, ::2, [4,1], -1, ...". A list may also be a mask, as in "[true, false]", or
// points, as in "[(0,1), (5,2)]". Empty text selects everything.
func ParseSelection(text string) ([]Selector, error) {
	var sel []Selector
	items, err := splitItems(text)
	for i := 0; err == nil && i < len(items); i++ {
		var s Selector
		s, err = parseSelector(items[i])
		sel = append(sel, s)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: selection %q: %v", gozarr.ErrInvalid, text, err)
	}
	return sel, nil
}

// splitItems cuts text at the commas outside brackets. A last comma is allowed.
func splitItems(text string) ([]string, error) {
	var items []string
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '[' || c == '(':
			depth++
		case c == ']' || c == ')':
			if depth--; depth < 0 {
				return nil, fmt.Errorf("%q at offset %d closes nothing", c, i)
			}
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if depth > 0 {
		return nil, errors.New("a bracket is not closed")
	}
	if last := strings.TrimSpace(text[start:]); last != "" {
		items = append(items, last)
	}
	return items, nil
}

func parseSelector(item string) (Selector, error) {
	if item == "..." {
		return Ellipsis(), nil
	}
	if inside, ok := enclosed(item, "[", "]"); ok {
		if strings.Contains(inside, ":") {
			return Selector{}, fmt.Errorf("%q is a list with a range in it; leave out the brackets", item)
		}
		return parseList(inside)
	}
	bounds := strings.Split(item, ":")
	if len(bounds) == 1 {
		index, err := parseInt(item)
		return At(index), err
	}
	if len(bounds) > 3 {
		return Selector{}, fmt.Errorf("%q has more than start:stop:step", item)
	}
	var s Selector
	values, given := []*int{&s.from, &s.to, &s.step}, []*bool{&s.hasFrom, &s.hasTo, &s.hasStep}
	for i, bound := range bounds {
		if bound = strings.TrimSpace(bound); bound == "" {
			continue
		}
		var err error
		if *values[i], err = parseInt(bound); err != nil {
			return Selector{}, err
		}
		*given[i] = true
	}
	if s.hasStep && s.step == 0 {
		return Selector{}, fmt.Errorf("%q has a step of zero", item)
	}
	return s, nil
}

func parseList(text string) (Selector, error) {
	items, err := splitItems(text)
	if err != nil || len(items) == 0 {
		return Indices(), err
	}
	if _, err := parseBool(items[0]); err == nil {
		mask, err := parseEach(items, parseBool)
		return Mask(mask), err
	}
	if strings.HasPrefix(items[0], "(") {
		points, err := parseEach(items, parsePoint)
		return Points(points...), err
	}
	indices, err := parseEach(items, parseInt)
	return Indices(indices...), err
}

func parseEach[T any](items []string, parse func(string) (T, error)) (values []T, err error) {
	values = make([]T, len(items))
	for i, item := range items {
		if values[i], err = parse(item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func parsePoint(item string) ([]int, error) {
	inside, ok := enclosed(item, "(", ")")
	if !ok {
		return nil, fmt.Errorf("%q is not a point", item)
	}
	items, err := splitItems(inside)
	if err != nil {
		return nil, err
	}
	return parseEach(items, parseInt)
}

func parseInt(item string) (int, error) {
	n, err := strconv.Atoi(item)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%q does not fit in 64 bits", item)
	} else if err != nil {
		return 0, fmt.Errorf("%q is not an integer", item)
	}
	return n, nil
}

func parseBool(item string) (bool, error) {
	if value := strings.ToLower(item); value == "true" || value == "false" {
		return value == "true", nil
	}
	return false, fmt.Errorf("%q is not true or false", item)
}

func enclosed(item, open, close string) (string, bool) {
	item, opened := strings.CutPrefix(item, open)
	item, closed := strings.CutSuffix(item, close)
	return item, opened && closed
}
