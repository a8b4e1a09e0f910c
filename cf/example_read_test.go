package cf_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/gozarr/gozarr/cf"
)

func ExampleRead() {
	ctx, st := context.Background(), weatherDataset().Group().Store()

	ds, err := cf.Open(ctx, st, "")
	if err != nil {
		log.Fatal(err)
	}
	t2m, err := ds.Variable("t2m")
	if err != nil {
		log.Fatal(err)
	}
	series, err := cf.Read[float32](ctx, t2m,
		cf.Nearest("lat", 51.5), cf.Nearest("lon", -0.1), cf.Between("time", "2024-02-28", "2024-03"))
	if err != nil {
		log.Fatal(err)
	}
	times, err := cf.ReadCoordinate[time.Time](ctx, series.Variable, "time")
	if err != nil {
		log.Fatal(err)
	}
	for i, kelvin := range series.Data {
		fmt.Println(times[i].Format(time.DateOnly), kelvin, t2m.Units())
	}
	// Output:
	// 2024-02-28 298.84 K
	// 2024-02-29 299.68 K
}

func ExampleStream() {
	ctx := context.Background()
	t2m, _ := weatherDataset().Variable("t2m")

	sum, count := 0.0, 0
	for piece, err := range cf.Stream[float64](ctx, t2m, cf.Nearest("time", "2024-01")) {
		if err != nil {
			log.Fatal(err)
		}
		for _, kelvin := range piece {
			if !math.IsNaN(kelvin) {
				sum, count = sum+kelvin, count+1
			}
		}
	}
	fmt.Printf("%.2f\n", sum/float64(count))
	// Output: 263.02
}

func ExampleParseSelector() {
	ctx := context.Background()
	t2m, _ := weatherDataset().Variable("t2m")

	atlantic, err := cf.ParseSelector("lon=-70..40")
	if err != nil {
		log.Fatal(err)
	}
	box, err := t2m.Select(ctx, atlantic, cf.Nearest("time", "2024-02-29"))
	if err != nil {
		log.Fatal(err)
	}
	longitudes, err := cf.ReadCoordinate[float64](ctx, box, "lon")
	fmt.Println(box.Dimensions(), box.Shape(), longitudes, err)
	// Output: [lat lon] [7 4] [300 330 0 30] <nil>
}

func ExampleDataset_Subset() {
	subset, err := weatherDataset().Subset(context.Background(), []string{"t2m"}, cf.Nearest("time", "2024-02"), cf.AtLeast("lat", 0))
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range subset.Variables() {
		fmt.Println(v.Name(), v.Shape())
	}
	// Output:
	// area [4 12]
	// crs []
	// height []
	// lat [4]
	// lon [12]
	// t2m [29 4 12]
	// time [29]
	// time_bnds [29 2]
}
