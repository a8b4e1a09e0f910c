package numeric

// Golden is 2^64 over the golden ratio, by which SplitMix64 advances its state.
const Golden = 0x9e3779b97f4a7c15

// Mix is the output function of SplitMix64, in which every bit affects all others. The order of a
// dataset's rows and the digest of an append follow from it, so its results must never change.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
