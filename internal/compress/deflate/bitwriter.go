package deflate

import "math"

// bitWriter appends bits to out, lowest first.
type bitWriter struct {
	out []byte
	// The low count bits of bits are not yet in out. The others are 0.
	bits  uint64
	count uint
}

// put appends a value of n bits, at most 32.
func (w *bitWriter) put(value int, n uint) {
	w.bits |= uint64(value) << (w.count & 63)
	if w.count += n; w.count >= 32 {
		w.out, w.bits, w.count = le.AppendUint32(w.out, uint32(w.bits)), w.bits>>32, w.count-32
	}
}

// flush leaves fewer than eight bits waiting.
func (w *bitWriter) flush() {
	for ; w.count >= 8; w.bits, w.count = w.bits>>8, w.count-8 {
		w.out = append(w.out, byte(w.bits))
	}
}

// alignToByte pads with zeros, and leaves no bits waiting.
func (w *bitWriter) alignToByte() {
	w.put(0, -w.count%8)
	w.flush()
}

func (w *bitWriter) startBlock(kind int, last bool) {
	kind <<= 1
	if last {
		kind++
	}
	w.put(kind, 3)
}

// putStored appends plain as one stored block, or as many as it needs.
func (w *bitWriter) putStored(plain []byte, last bool) {
	for more := true; more; {
		n := min(len(plain), math.MaxUint16)
		more = n < len(plain)
		w.startBlock(storedBlock, last && !more)
		w.alignToByte()
		w.out = le.AppendUint16(le.AppendUint16(w.out, uint16(n)), ^uint16(n))
		w.out, plain = append(w.out, plain[:n]...), plain[n:]
	}
}
