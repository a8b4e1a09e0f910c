package zarrio

import (
	"fmt"
	"math"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
)

func TestCellsOfAnUnevenGrid(t *testing.T) {
	shape := []int{6, 5}
	grid, err := chunkgrid.New(shape, metadata.Grid{Edges: [][]metadata.Run{
		{{Length: 1, Count: 1}, {Length: 3, Count: 2}},
		{{Length: 4, Count: 2}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	c := newCells(grid, shape)
	got := ""
	for n, share := range c.split(array.Region{Start: []int{2, 3}, Shape: []int{3, 2}}) {
		got += fmt.Sprintln(n, share, "of", c.region(n))
	}
	const want = `2 {[2 3] [2 1]} of {[1 0] [3 4]}
3 {[2 4] [2 1]} of {[1 4] [3 1]}
4 {[4 3] [1 1]} of {[4 0] [2 4]}
5 {[4 4] [1 1]} of {[4 4] [2 1]}
`
	if got != want {
		t.Errorf("got the shares\n%s", got)
	}
}

func TestElementCountDoesNotWrap(t *testing.T) {
	if got := elementCount([]int{1 << 32, 1 << 32}); got != math.MaxInt {
		t.Errorf("got %d", got)
	}
	if got := elementCount([]int{1 << 32, 1 << 32, 0}); got != 0 {
		t.Errorf("with an empty axis, got %d", got)
	}
}
