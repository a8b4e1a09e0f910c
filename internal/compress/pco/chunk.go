package pco

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
)

// A few bytes can ask for a large table or window, so these limits keep time and memory in
// proportion to the numbers. The library gives each of a chunk's three variables under two states
// a number, and looks back over at most 2^15 numbers.
const (
	statesPerNumber = 8
	spareStates     = 64 * maxStates
	maxLookback     = 1 << 20
)

// batchSize is the number of latents that one variable stores before it is the next one's turn.
const batchSize = 256

// A batch holds latents of any width. The bits above that width are arbitrary: sums and products
// wrap around, so it is enough to drop them where a latent is compared or stored.
type batch [batchSize]uint64

// decodeChunk decodes the model and the n numbers of one chunk.
func (d *decoder) decodeChunk(dst []byte, n int, number layout) error {
	if err := d.mode.read(&d.reader, d.header, number); err != nil {
		return err
	}
	primaryWidth := number.bits
	if d.mode.kind == dictionary {
		primaryWidth = 32
	}
	if err := d.delta.read(&d.reader, d.header, primaryWidth); err != nil {
		return err
	}

	if min(int(d.delta.window), n) > maxLookback {
		return fmt.Errorf("%w lookback window of %d numbers: the limit is %d", gozarr.ErrUnsupported, d.delta.window, maxLookback)
	}

	// Numbers that the delta encoding starts from are stored apart, so they are not in the batches.
	variables := make([]*variable, 0, 3)
	add := func(v *variable, width uint, stored int, encoding *delta) {
		v.width, v.left, v.delta = width, max(stored, 0), encoding
		variables = append(variables, v)
	}
	deltas := n - d.delta.starts
	if d.delta.kind == lookback {
		add(&d.lookbacks, 32, deltas, &plain)
	}
	add(&d.primary, primaryWidth, deltas, &d.delta)
	if d.mode.hasSecondary() && d.delta.ofSecondary {
		add(&d.secondary, number.bits, deltas, &d.delta)
	} else if d.mode.hasSecondary() {
		add(&d.secondary, number.bits, n, &plain)
	}

	for _, v := range variables {
		if err := v.readBins(&d.reader); err != nil {
			return err
		}
		if d.statesLeft -= 1 << v.statesLog; d.statesLeft < 0 {
			return fmt.Errorf("%w: the stream's tANS tables have over %d states for each number", gozarr.ErrUnsupported, statesPerNumber)
		}
	}
	if err := d.align(); err != nil {
		return err
	}
	defer func() {
		for _, v := range variables {
			pool.Put(v.history.memory)
			v.history = history{}
		}
	}()
	for _, v := range variables {
		v.history.start(&d.reader, v.delta, v.width, n)
		v.readStates(&d.reader)
	}
	if err := d.align(); err != nil {
		return err
	}
	return d.decodeBatches(dst, variables)
}

func (d *decoder) decodeBatches(dst []byte, variables []*variable) error {
	size := int(d.mode.number.bits / 8)
	for len(dst) > 0 {
		n := min(batchSize, len(dst)/size)
		for _, v := range variables {
			stored := v.readBatch(&d.reader)
			if err := v.history.undo(v.delta, &v.latents, &d.lookbacks.latents, stored, n); err != nil {
				return err
			}
		}
		if d.overrun() {
			return nil // Decode reports it.
		}
		if err := d.mode.join(dst[:n*size], &d.primary, &d.secondary); err != nil {
			return err
		}
		dst = dst[n*size:]
	}
	return d.align()
}
