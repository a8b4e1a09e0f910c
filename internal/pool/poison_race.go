//go:build race

package pool

// Under the race detector a released buffer is overwritten, so that a use after
// release shows as a race or a wrong value.
const poison = true
