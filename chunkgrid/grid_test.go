package chunkgrid_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
)

func ExampleGrid_Split() {
	grid, err := chunkgrid.Regular([]int{10}, []int{4})
	if err != nil {
		log.Fatal(err)
	}
	parts := grid.Split(chunkgrid.Selection{chunkgrid.Listed(1, []int{9, 2, 3})})
	var part chunkgrid.Part
	for i := range parts.Len() {
		parts.Load(i, &part)
		for k, span := 0, part.Selection[0]; k < span.Len(); k++ {
			fmt.Println("chunk", part.Coords, "index", span.Index(k, 0), "goes to", span.Place(k))
		}
	}
	// Output:
	// chunk [0] index 2 goes to 1
	// chunk [0] index 3 goes to 2
	// chunk [2] index 1 goes to 0
}

func TestLongest(t *testing.T) {
	edges := [][]metadata.Run{{{Length: 2, Count: 1}, {Length: 7, Count: 1}, {Length: 3, Count: 1}, {Length: 50, Count: 1}}, {{Length: 4}}}
	grid, err := chunkgrid.New([]int{12, 1}, metadata.Grid{Edges: edges})
	if err != nil {
		t.Fatal(err)
	}
	// The chunk of 50 lies outside the shape, and that of 4 reaches past it.
	if a, b := grid.Longest(0), grid.Longest(1); a != 7 || b != 4 {
		t.Errorf("got %d and %d", a, b)
	}
}

func TestSplitAgreesWithATable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var runs []metadata.Run
		var table [][3]int // chunk, index in it, its length
		chunk := 0
		for range 1 + rng.IntN(3) {
			run := metadata.Run{Length: 1 + rng.IntN(5), Count: 1 + rng.IntN(4)}
			runs = append(runs, run)
			for end := chunk + run.Count; chunk < end; chunk++ {
				for i := range run.Length {
					table = append(table, [3]int{chunk, i, run.Length})
				}
			}
		}
		length := 1 + rng.IntN(len(table))
		grid, err := chunkgrid.New([]int{length}, metadata.Grid{Edges: [][]metadata.Run{runs}})
		if err != nil || grid.Counts()[0] != table[length-1][0]+1 {
			t.Fatalf("%v over %d: %v", runs, length, err)
		}
		var indices []int
		start, step := rng.IntN(length), (1+rng.IntN(7))*(1-2*rng.IntN(2))
		for i := start; 0 <= i && i < length; i += step {
			indices = append(indices, i)
		}
		for _, span := range []chunkgrid.Span{chunkgrid.Strided(start, step, len(indices)), chunkgrid.Listed(1, indices)} {
			parts, seen := grid.Split(chunkgrid.Selection{span}), 0
			for i := range parts.Len() {
				var part chunkgrid.Part
				parts.Load(i, &part)
				piece := part.Selection[0]
				for k := range max(piece.Len(), 1) {
					if got := [3]int{part.Coords[0], piece.Index(k, 0), part.Shape[0]}; got != table[indices[piece.Place(k)]] {
						t.Fatalf("%v, indices %v: place %d is %v", runs, indices, piece.Place(k), got)
					}
					seen++
				}
			}
			if seen != len(indices) {
				t.Fatalf("%v, indices %v: %d picks", runs, indices, seen)
			}
		}
	}
}

func TestSplitGroupsPointsByChunk(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		rank, count := 1+rng.IntN(4), 1+rng.IntN(30)
		shape, chunks, points := make([]int, rank), make([]int, rank), make([]int, count*rank)
		for d := range rank {
			shape[d], chunks[d] = 1+rng.IntN(7), 1+rng.IntN(4)
		}
		for i := range points {
			points[i] = rng.IntN(shape[i%rank])
		}
		grid, err := chunkgrid.Regular(shape, chunks)
		if err != nil {
			t.Fatal(err)
		}
		parts := grid.Split(chunkgrid.Selection{chunkgrid.Listed(rank, points)})
		got := slices.Repeat([]int{-1}, len(points))
		var part chunkgrid.Part
		var previous []int
		picks := 0
		for i := range parts.Len() {
			parts.Load(i, &part)
			if slices.Compare(previous, part.Coords) >= 0 {
				t.Fatalf("chunks %v, points %v: chunk %v comes after %v", chunks, points, part.Coords, previous)
			}
			previous = slices.Clone(part.Coords)
			span := part.Selection[0]
			picks += span.Len()
			for k := range span.Len() {
				for d := range rank {
					if index := span.Index(k, d); 0 <= index && index < chunks[d] {
						got[span.Place(k)*rank+d] = part.Coords[d]*chunks[d] + index
					}
				}
			}
		}
		if picks != count || !slices.Equal(got, points) {
			t.Fatalf("chunks %v, points %v: %d picks give %v", chunks, points, picks, got)
		}
	}
}

func TestLargestIndices(t *testing.T) {
	grid, err := chunkgrid.Regular([]int{math.MaxInt}, []int{10})
	if err != nil {
		t.Fatal(err)
	}
	parts := grid.Split(chunkgrid.Selection{chunkgrid.Strided(0, 1, math.MaxInt)})
	var part chunkgrid.Part
	parts.Load(parts.Len()-1, &part)
	if got := []int{part.Coords[0], part.Selection[0].Len()}; !slices.Equal(got, []int{math.MaxInt / 10, 7}) {
		t.Fatalf("the last part is %v", got)
	}
}

func TestBadGrids(t *testing.T) {
	for _, grid := range []metadata.Grid{
		{Chunks: []int{0}}, {Chunks: []int{-1}}, {Chunks: []int{1, 1}}, {Edges: [][]metadata.Run{{{Length: 2, Count: 2}}}},
	} {
		if _, err := chunkgrid.New([]int{5}, grid); !errors.Is(err, gozarr.ErrInvalid) {
			t.Errorf("%v: %v", grid, err)
		}
	}
}
