package chunkgrid_test

import (
	"fmt"
	"log"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
)

func ExampleNew() {
	// A chunk for each month of a quarter.
	months := []metadata.Run{{Length: 31, Count: 1}, {Length: 28, Count: 1}, {Length: 31, Count: 1}}
	grid, err := chunkgrid.New([]int{90}, metadata.Grid{Edges: [][]metadata.Run{months}})
	if err != nil {
		log.Fatal(err)
	}
	coord := grid.Locate(0, 45)
	start, length := grid.Extent(0, coord)
	fmt.Println(grid.Counts(), coord, start, length)
	// Output: [3] 1 31 28
}
