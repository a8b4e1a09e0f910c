package blobstore

import "strings"

// A Cost says what one request for an object costs. Readers use it to choose between one
// large request and several small ones, and how many to send at once.
type Cost struct {
	// Overhead is how many bytes could be transferred in the time that one more request
	// takes. Two ranges that are closer than this are best read as one.
	Overhead int64
	// Waits is set if a request mostly waits, so that many should be in flight together.
	Waits bool
}

// A CostEstimator is a [Driver] whose objects differ in what a request costs, because they
// lie in different places. Other drivers get a cost from [Traits].Remote.
type CostEstimator interface {
	// Cost answers without I/O. For a folder, or "" for the root, it gives the highest cost
	// of the objects beneath. An Overhead of zero takes the default for its value of Waits.
	Cost(key string) Cost
}

// Default overheads. A system call costs about as much as copying a page. A driver's request
// passes through more layers. A round trip lasts as long as a few hundred KiB take to arrive.
const (
	fileOverhead    = 4 << 10
	driverOverhead  = 8 << 10
	networkOverhead = 256 << 10
)

// Cost estimates what a request for an object costs, without any I/O. For a folder, or "" for
// the whole store, it gives the cost to plan with when the objects beneath are read together.
func (s *Store) Cost(key string) Cost {
	s = s.current()
	return s.backend.cost(strings.TrimSuffix(s.prefix+key, "/"))
}

func (l *local) cost(string) Cost { return Cost{Overhead: fileOverhead} }

func (d *driven) cost(key string) Cost {
	cost := Cost{Waits: d.traits.Remote}
	if estimator, ok := d.driver.(CostEstimator); ok {
		cost = estimator.Cost(key)
	}
	switch {
	case cost.Overhead > 0:
	case cost.Waits:
		cost.Overhead = networkOverhead
	default:
		cost.Overhead = driverOverhead
	}
	return cost
}
