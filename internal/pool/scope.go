package pool

// A Scope releases several buffers together. Its zero value is ready to use.
type Scope struct {
	held [6][]byte
	n    int
}

// Get is like the function [Get]. Past a few buffers, it leaves them to the collector.
func (s *Scope) Get(n int) []byte {
	b := Get(n)
	if s.n < len(s.held) {
		s.held[s.n] = b
		s.n++
	}
	return b
}

// Release recycles the scope's buffers.
func (s *Scope) Release() {
	for i := range s.n {
		Put(s.held[i])
	}
	*s = Scope{}
}
