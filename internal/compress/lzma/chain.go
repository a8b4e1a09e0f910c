package lzma

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ulikunitz/xz/lzma"
)

// The filter IDs are liblzma's.
const (
	deltaID = 0x03
	lzma2ID = 0x21
	lzma1ID = 0x4000000000000001

	maxFilters  = 4
	maxDistance = 256
)

// DefaultPreset is the level of compression when none is given.
const DefaultPreset = 6

// extremeFlag may be added to a preset.
const extremeFlag = 1 << 31

// ValidPreset reports whether liblzma knows a preset.
func ValidPreset(preset uint32) bool { return preset&^extremeFlag <= 9 }

// A Chain is any number of delta filters, and then LZMA or LZMA2.
type Chain struct {
	distances  []int
	lzma1      bool
	properties lzma.Properties
	dictionary int
}

// unsupportedFilter is one of the filters for machine code, or an unknown one.
type unsupportedFilter uint64

func (id unsupportedFilter) Error() string { return fmt.Sprintf("LZMA filter %d", uint64(id)) }
func (unsupportedFilter) Unwrap() error    { return errors.ErrUnsupported }

// filter is how Python describes one filter. The members left out only tune the search.
type filter struct {
	ID         uint64  `json:"id"`
	Distance   int     `json:"dist"`
	Preset     *uint32 `json:"preset"`
	Dictionary int     `json:"dict_size"`
	LC         *int    `json:"lc"`
	LP         *int    `json:"lp"`
	PB         *int    `json:"pb"`
}

// ParseChain reads a list of filters, or if that is nil makes the chain of a preset.
func ParseChain(raw json.RawMessage, preset uint32, format Format) (Chain, error) {
	var filters []filter
	switch {
	case raw != nil:
		if err := json.Unmarshal(raw, &filters); err != nil {
			return Chain{}, err
		}
	case format == Alone:
		filters = []filter{{ID: lzma1ID, Preset: &preset}}
	case format != Raw:
		filters = []filter{{ID: lzma2ID, Preset: &preset}}
	}
	if len(filters) == 0 || len(filters) > maxFilters {
		return Chain{}, fmt.Errorf("want 1 to %d of them", maxFilters)
	}

	var c Chain
	last := filters[len(filters)-1]
	for _, f := range filters[:len(filters)-1] {
		if f.ID != deltaID {
			return Chain{}, unsupportedFilter(f.ID)
		}
		if f.Distance < 0 || f.Distance > maxDistance {
			return Chain{}, fmt.Errorf("dist is %d, want 1 to %d", f.Distance, maxDistance)
		}
		c.distances = append(c.distances, max(f.Distance, 1))
	}
	c.lzma1 = last.ID == lzma1ID
	c.properties = lzma.Properties{LC: valueOr(last.LC, 3), LP: valueOr(last.LP, 0), PB: valueOr(last.PB, 2)}
	preset = valueOr(last.Preset, DefaultPreset)
	switch p := c.properties; {
	case !c.lzma1 && last.ID != lzma2ID:
		return Chain{}, errors.New("the last must be LZMA1 or LZMA2")
	case format == Alone && (!c.lzma1 || len(filters) > 1):
		return Chain{}, errors.New("format 2 takes LZMA1 alone")
	case format < Alone && c.lzma1:
		return Chain{}, errors.New("format 1 takes LZMA2, not LZMA1")
	case min(p.LC, p.LP, p.PB) < 0 || max(p.LC, p.LP, p.LC+p.LP, p.PB) > 4:
		return Chain{}, errors.New("lc, lp, their sum and pb must be from 0 to 4")
	case !ValidPreset(preset) || last.Dictionary != 0 && last.Dictionary < lzma.MinDictCap:
		return Chain{}, errors.New("preset or dict_size is out of range")
	}
	c.dictionary = cmp.Or(last.Dictionary, 1<<[...]int{18, 20, 21, 22, 22, 23, 23, 24, 25, 26}[preset&^extremeFlag])
	return c, nil
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// applyDeltas changes b in place.
func (c *Chain) applyDeltas(b []byte) {
	for _, distance := range c.distances {
		for i := len(b) - 1; i >= distance; i-- {
			b[i] -= b[i-distance]
		}
	}
}

// undoDeltas changes b in place. Delta filters commute, so any order will do.
func (c *Chain) undoDeltas(b []byte) {
	for _, distance := range c.distances {
		for i := distance; i < len(b); i++ {
			b[i] += b[i-distance]
		}
	}
}
