package pool

import "testing"

func TestClassesHoldWhatIsAsked(t *testing.T) {
	capacities := map[int]int{}
	for n := 0; n < 1<<40; n += 1 + n/97 {
		index, capacity := class(n)
		if capacity < n || capacity > n+n/4+1024 {
			t.Fatalf("%d bytes get a capacity of %d", n, capacity)
		}
		// Get rebuilds a slice from a pointer, so a class must never mix capacities.
		if again, same := class(capacity); again != index || same != capacity || capacities[index] != 0 && capacities[index] != capacity {
			t.Fatalf("class %d of capacity %d is not stable", index, capacity)
		}
		capacities[index] = capacity
	}
}

func TestReleasedBuffersArePoisonedUnderTheRaceDetector(t *testing.T) {
	b := Get(1000)
	b[999] = 1
	if Put(b); (b[999] != 1) != poison {
		t.Fatalf("a released buffer holds %#x", b[999])
	}
}
