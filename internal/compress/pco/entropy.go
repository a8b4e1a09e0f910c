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
		t := &v.table[v.states[i%4]]
		v.binOf[i], v.states[i%4] = t.bin, t.base+uint16(w.load(pos))&t.mask
		pos += uint(t.bits)
	}
	return pos
}

// decodeAllBins advances the four states together, which one load has enough bits for.
func (v *variable) decodeAllBins(w *window, pos uint) uint {
	s0, s1, s2, s3 := uint(v.states[0]), uint(v.states[1]), uint(v.states[2]), uint(v.states[3])
	for i := 0; i <= batchSize-4; i += 4 {
		next := w.load(pos)
		t := &v.table[s0%maxStates]
		s0, next, pos = uint(t.base)+uint(next)&uint(t.mask), next>>(t.bits%64), pos+uint(t.bits)
		v.binOf[i] = t.bin
		t = &v.table[s1%maxStates]
		s1, next, pos = uint(t.base)+uint(next)&uint(t.mask), next>>(t.bits%64), pos+uint(t.bits)
		v.binOf[i+1] = t.bin
		t = &v.table[s2%maxStates]
		s2, next, pos = uint(t.base)+uint(next)&uint(t.mask), next>>(t.bits%64), pos+uint(t.bits)
		v.binOf[i+2] = t.bin
		t = &v.table[s3%maxStates]
		s3, pos = uint(t.base)+uint(next)&uint(t.mask), pos+uint(t.bits)
		v.binOf[i+3] = t.bin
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
			v.latents[i] = v.bins[b%maxStates].lower
		}
		return pos
	}
	// A few rare bins are often far wider than the rest. So four offsets are taken from one load,
	// and are read again one by one only if they prove too long for it.
	for i := 0; i <= batchSize-4; i += 4 {
		next := w.load(pos)
		b := &v.bins[v.binOf[i]%maxStates]
		v.latents[i] = b.lower + next&b.mask
		used := uint(b.bits)
		b = &v.bins[v.binOf[i+1]%maxStates]
		v.latents[i+1] = b.lower + next>>(used%64)&b.mask
		used += uint(b.bits)
		b = &v.bins[v.binOf[i+2]%maxStates]
		v.latents[i+2] = b.lower + next>>(used%64)&b.mask
		used += uint(b.bits)
		b = &v.bins[v.binOf[i+3]%maxStates]
		v.latents[i+3] = b.lower + next>>(used%64)&b.mask
		used += uint(b.bits)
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
		b := &v.bins[v.binOf[i]%maxStates]
		v.latents[i] = b.lower + w.load(pos)&b.mask
		pos += uint(b.bits)
		b = &v.bins[v.binOf[i+1]%maxStates]
		v.latents[i+1] = b.lower + w.load(pos)&b.mask
		pos += uint(b.bits)
	}
	return pos
}

// addAnyOffsets handles a batch of any length, and offsets of up to 64 bits.
func (v *variable) addAnyOffsets(w *window, pos uint, n int) uint {
	for i, index := range v.binOf[:n] {
		b := &v.bins[index%maxStates]
		v.latents[i] = b.lower + (w.load(pos)|w.load(pos+32)<<32)&b.mask
		pos += uint(b.bits)
	}
	return pos
}
