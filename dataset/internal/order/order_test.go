package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func isPermutation(values []int, n int) bool {
	for i, v := range slices.Sorted(slices.Values(values)) {
		if v != i {
			return false
		}
	}
	return len(values) == n
}

func expand(spans []Span) []int {
	var values []int
	for _, s := range spans {
		for v := s.From; v < s.To; v++ {
			values = append(values, v)
		}
	}
	return values
}

func TestPermutationIsOneToOne(t *testing.T) {
	for n := range 300 {
		p := NewPermutation(n, uint64(n))
		values := make([]int, n)
		for i := range values {
			if values[i] = p.At(i); p.position(values[i]) != i {
				t.Fatalf("n=%d: position does not undo At(%d)", n, i)
			}
		}
		if !isPermutation(values, n) {
			t.Fatalf("n=%d: %v", n, values)
		}
	}
	huge := NewPermutation(1<<63-1, 1)
	if got := huge.position(huge.At(1<<62 + 5)); got != 1<<62+5 {
		t.Errorf("a huge permutation gave back %d", got)
	}
}

func TestEveryOrderIsEquallyLikely(t *testing.T) {
	const orders, each = 120, 200 // of five rows
	counts := map[[5]int]float64{}
	for key := range uint64(orders * each) {
		p := NewPermutation(5, key)
		counts[[5]int{p.At(0), p.At(1), p.At(2), p.At(3), p.At(4)}]++
	}
	chiSquare := 0.0
	for _, c := range counts {
		chiSquare += (c - each) * (c - each) / each
	}
	// With 119 degrees of freedom, chance exceeds 173 once in a thousand times.
	if len(counts) != orders || chiSquare > 173 {
		t.Errorf("%d orders, chi-square %.0f", len(counts), chiSquare)
	}
}

// Saved states name positions in these orders, so a release must not change them.
func TestOrdersAreFrozen(t *testing.T) {
	p := NewPermutation(1000, Key(7, 1))
	got := fmt.Sprint(p.At(0), p.At(1), p.At(999), NewBlocks([]Span{{3, 40}}, 4, 2, 9).Window(Span{0, 37}))
	if want := "762 960 3 [36 33 8 6 35 5 34 7]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBlockShuffle(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var spans []Span
		for i := range 1 + rng.IntN(3) {
			from := i*1000 + rng.IntN(50)
			spans = append(spans, Span{from, from + 1 + rng.IntN(90)})
		}
		length, perWindow, stored := 1+rng.IntN(12), 1+rng.IntN(5), expand(spans)
		b := NewBlocks(spans, length, perWindow, rng.Uint64())
		var all []int
		windowOf := map[int]int{}
		for len(all) < len(stored) {
			window, before := b.Window(Span{len(all), len(stored)}), len(windowOf)
			for _, index := range window {
				if w, seen := windowOf[stored[index]/length]; seen && w != len(all) {
					t.Fatalf("%v: a block of %d is in two windows", spans, length)
				}
				windowOf[stored[index]/length] = len(all)
			}
			if len(windowOf)-before > perWindow {
				t.Fatalf("a window has more than %d blocks", perWindow)
			}
			all = append(all, window...)
		}
		from := rng.IntN(len(all))
		part := b.Window(Span{from, min(from+3, len(all))})
		if !isPermutation(all, len(stored)) || len(part) == 0 || len(part) > 3 || !slices.Equal(part, all[from:from+len(part)]) {
			t.Fatalf("%v: order %v, part from %d %v", spans, all, from, part)
		}
	}
}

func TestPlansDeliverEachPositionOnceAcrossResumes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		n, runs := rng.IntN(200), rng.IntN(2) == 0
		left := []Span{{0, n}}
		var seen []int
		for resumes := rng.IntN(4); resumes >= 0; resumes-- {
			ranks, size, drop := 1+rng.IntN(7), 1+rng.IntN(9), rng.IntN(2) == 0
			p := NewPlan(left, ranks, size, drop, runs)
			want := 0
			if drop || size == 1 || total(left) < ranks {
				want = total(left) % (ranks * size)
			}
			if p.Remainder() != want {
				t.Fatalf("%+v: remainder %d, want %d", p, p.Remainder(), want)
			}
			steps := p.Steps()
			if resumes > 0 {
				steps = rng.IntN(steps + 1)
			}
			for rank := range ranks {
				var mine []int
				for step := range steps {
					batch := expand(p.Batch(step, rank))
					if len(batch) < 1 || len(batch) > size || drop && len(batch) != size {
						t.Fatalf("%+v: a batch of %d", p, len(batch))
					}
					mine = append(mine, batch...)
				}
				if runs && !slices.Equal(expand(p.Rest(0, rank)), append(mine, expand(p.Rest(steps, rank))...)) {
					t.Fatalf("%+v: rank %d's batches are not its run", p, rank)
				}
				seen = append(seen, mine...)
			}
			if left = p.After(steps); resumes == 0 && total(left) != want {
				t.Fatalf("%+v: %v is left", p, left)
			}
		}
		if !isPermutation(append(seen, expand(left)...), n) {
			t.Fatalf("n=%d: delivered %v, left %v", n, seen, left)
		}
	}
}
