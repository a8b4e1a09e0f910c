package blobstore

import "sync/atomic"

// Stats counts what a store and its views have done. Each attempt of a request counts.
type Stats struct {
	// Requests is the sum of Reads, Lookups, Writes, Deletes and Lists.
	Requests int64
	Reads    int64 // of a whole object or a range
	Lookups  int64 // of an object's size and version
	Writes   int64
	Deletes  int64 // a bulk delete is one
	Lists    int64 // pages

	BytesRead    int64
	BytesWritten int64

	Retries   int64 // requests sent again after a failure
	Hedges    int64 // reads and lookups sent again because they were slow; they count as those too
	Conflicts int64 // updates run again because another writer came first
}

type counters struct {
	reads, bytesRead, writes, bytesWritten, hedges atomic.Int64
	lookups, deletes, lists, retries, conflicts    atomic.Int64
}

// Stats returns the counts so far. A zip archive counts the reads of its file.
func (s *Store) Stats() Stats {
	c := s.counters
	stats := Stats{
		Reads: c.reads.Load(), Lookups: c.lookups.Load(), Writes: c.writes.Load(),
		Deletes: c.deletes.Load(), Lists: c.lists.Load(),
		BytesRead: c.bytesRead.Load(), BytesWritten: c.bytesWritten.Load(),
		Retries: c.retries.Load(), Hedges: c.hedges.Load(), Conflicts: c.conflicts.Load(),
	}
	stats.Requests = stats.Reads + stats.Lookups + stats.Writes + stats.Deletes + stats.Lists
	return stats
}
