//go:build race

package bytestest

// PoolsKeep reports whether a sync.Pool keeps what it is given. Under the race
// detector it drops some on purpose.
const PoolsKeep = false
