// Package inspect checks, compares and summarises what a store holds. It never writes.
//
// [Verify] and [Diff] take the array or the hierarchy at the root of a store. Use
// [blobstore.Store.Sub] for a node further down. Damage and differences are results, and an
// error means that the work could not be finished.
//
// [Summarize], [Scan] and [StoredChunks] take an open array.
//
// Values are read a part at a time, so an array may be far larger than memory. Where the
// store can list, chunks that are not stored are not asked for, so a huge sparse array costs
// only as much as it holds.
package inspect
