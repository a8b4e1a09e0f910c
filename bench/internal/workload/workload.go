// Package workload describes what the benchmark runs, and what a run reports.
package workload

// A Workload is an entry of a suite's list, which bench/workloads.py writes.
type Workload struct {
	Kind       string   // such as "all" or "series"; "sync" is "write" with syncing on
	Store      string   // a folder under the data's
	Selections []string // read one call each; none for a write
	Peers      []string // those that can run it
}

// Name is how reports and the -run flag call the workload.
func (w Workload) Name() string { return w.Kind + ":" + w.Store }

// Writes reports whether the workload writes all of its store's values into an empty copy.
func (w Workload) Writes() bool { return len(w.Selections) == 0 }

// A Result is what one program prints, as JSON, for one workload.
type Result struct {
	Seconds   float64   // the best pass
	Passes    []float64 // all, in order
	PeakBytes int64
	Checksum  uint32 // CRC-32 of all the values read, or of those to be written
}
