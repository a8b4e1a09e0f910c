package pco

// The loops here take most of the time. Each starts at a position in a window, handles the first
// n latents of a batch, and returns the position that it reached. The remainders by constants
// change no value: they show the compiler that an index or a shift is in range.

// decodeBins decodes the bin of each latent into v.binOf.
func (v *variable) decodeBins(w *window, pos uint, n int) uint {
	i := 0
	if n == batchSize {
		pos, i = v.decodeAllBins(w, pos), n
	}
	for ; i < n; i++ {
		s := v.states[i%4]
		v.binOf[i], v.states[i%4] = v.table.bin[s], v.table.base[s]+uint16(w.load(pos))&v.table.mask[s]
		pos += uint(v.table.bits[s])
	}
	return pos
}

// decodeAllBins advances the four states together, which one load has enough bits for.
func (v *variable) decodeAllBins(w *window, pos uint) uint {
	s0, s1, s2, s3 := uint(v.states[0]), uint(v.states[1]), uint(v.states[2]), uint(v.states[3])
	for i := 0; i <= batchSize-4; i += 4 {
		var n uint
		next := w.load(pos)

		s0 %= maxStates
		v.binOf[i] = v.table.bin[s0]
		n = uint(v.table.bits[s0])
		s0 = uint(v.table.base[s0]) + uint(next)&uint(v.table.mask[s0])
		next, pos = next>>(n%64), pos+n

		s1 %= maxStates
		v.binOf[i+1] = v.table.bin[s1]
		n = uint(v.table.bits[s1])
		s1 = uint(v.table.base[s1]) + uint(next)&uint(v.table.mask[s1])
		next, pos = next>>(n%64), pos+n

		s2 %= maxStates
		v.binOf[i+2] = v.table.bin[s2]
		n = uint(v.table.bits[s2])
		s2 = uint(v.table.base[s2]) + uint(next)&uint(v.table.mask[s2])
		next, pos = next>>(n%64), pos+n

		s3 %= maxStates
		v.binOf[i+3] = v.table.bin[s3]
		n = uint(v.table.bits[s3])
		s3 = uint(v.table.base[s3]) + uint(next)&uint(v.table.mask[s3])
		pos += n
	}
	v.states = [4]uint16{uint16(s0), uint16(s1), uint16(s2), uint16(s3)}
	return pos
}

// addOffsets makes each latent of its bin and the next offset.
func (v *variable) addOffsets(w *window, pos uint, n int) uint {
	switch {
	case n < batchSize || v.offsetBits > loadBits:
		return v.addAnyOffsets(w, pos, n)
	case v.offsetBits == 0:
		for i, b := range &v.binOf {
			v.latents[i] = v.bins.lower[b%maxStates]
		}
		return pos
	}
	// A few rare bins are often far wider than the rest. So four offsets are taken from one load,
	// and are read again one by one only if they prove too long for it.
	for i := 0; i <= batchSize-4; i += 4 {
		next := w.load(pos)
		b := v.binOf[i] % maxStates
		v.latents[i] = v.bins.lower[b] + next&v.bins.mask[b]
		used := uint(v.bins.bits[b])
		b = v.binOf[i+1] % maxStates
		v.latents[i+1] = v.bins.lower[b] + next>>(used%64)&v.bins.mask[b]
		used += uint(v.bins.bits[b])
		b = v.binOf[i+2] % maxStates
		v.latents[i+2] = v.bins.lower[b] + next>>(used%64)&v.bins.mask[b]
		used += uint(v.bins.bits[b])
		b = v.binOf[i+3] % maxStates
		v.latents[i+3] = v.bins.lower[b] + next>>(used%64)&v.bins.mask[b]
		used += uint(v.bins.bits[b])
		if used > loadBits {
			return v.addLongOffsets(w, pos, i)
		}
		pos += used
	}
	return pos
}

// addLongOffsets handles a whole batch from latent i on, with one load for each offset.
func (v *variable) addLongOffsets(w *window, pos uint, i int) uint {
	for i := uint(i); i < batchSize-1; i += 2 {
		b := v.binOf[i] % maxStates
		v.latents[i] = v.bins.lower[b] + w.load(pos)&v.bins.mask[b]
		pos += uint(v.bins.bits[b])
		b = v.binOf[i+1] % maxStates
		v.latents[i+1] = v.bins.lower[b] + w.load(pos)&v.bins.mask[b]
		pos += uint(v.bins.bits[b])
	}
	return pos
}

// addAnyOffsets handles a batch of any length, and offsets of up to 64 bits.
func (v *variable) addAnyOffsets(w *window, pos uint, n int) uint {
	for i, index := range v.binOf[:n] {
		b := index % maxStates
		v.latents[i] = v.bins.lower[b] + (w.load(pos)|w.load(pos+32)<<32)&v.bins.mask[b]
		pos += uint(v.bins.bits[b])
	}
	return pos
}
