package main

import (
	"context"
	"log"
)

// The values follow from the formula in make_data.py.
func Example() {
	if err := run(context.Background(), "temperature.zarr"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// temperature: float32 [10 6 8]
	// [-1, 0:3, ::2]:
	//   [279 279.5 280 280.5]
	//   [281 281.5 282 282.5]
	//   [283 283.5 284 284.5]
	// wrote sample: [4 4] with first column [279 281 283 1]
}
