package codec

import "slices"

func init() {
	register("zarrs.squeeze", newSqueeze, Traits{Kind: ArrayToArray, Lossless: true})
}

// newSqueeze makes the reshape that drops a chunk's axes of length 1, but leaves at least one
// axis. It is how zarrs gets a chunk of more than four dimensions through zfp.
func newSqueeze(s *settings, in Spec) (Codec, error) {
	out := in
	if out.Shape = slices.DeleteFunc(slices.Clone(in.Shape), func(n int) bool { return n == 1 }); len(out.Shape) == 0 {
		out.Shape = []int{1}
	}
	return &reshape{base{in, out, s.finish()}}, nil
}
