// Package inspect checks, compares and summarises what a store holds. It never writes.
//
// [Verify] and [Diff] take the array or the hierarchy at the root of a store. Use
// [blobstore.Store.Sub] for a node further down. Damage and differences are results, and an
// error means that the work could not be finished.
//
// [Summarize], [Scan] and [StoredChunks] take an open array.
//
// Values are read a part at a time, so an array may be far larger than memory. Where the
// store can list, the empty space of a large sparse array is skipped, so its cost follows
// what it holds and not its shape.
package inspect
