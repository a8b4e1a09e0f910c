package cf_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

func ExampleCreate() {
	ctx, st := context.Background(), blobstore.NewMemory()
	day := time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)

	ds, err := cf.Create(ctx, st, "", cf.Spec{Variables: []cf.VariableSpec{
		{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf([]time.Time{day, day.AddDate(0, 0, 1)})},
		{Name: "lat", Dimensions: []string{"lat"}, Data: cf.DataOf([]float64{50, 51}), Units: "degrees_north"},
		{Name: "t2m", Dimensions: []string{"time", "lat"}, Units: "K",
			Encoding: cf.Encoding{Type: dtype.Int16, ScaleFactor: 0.25, AddOffset: 270}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	t2m, err := ds.Variable("t2m")
	if err != nil {
		log.Fatal(err)
	}
	err = cf.Write(ctx, t2m, []float32{281.3, 280.5}, cf.Nearest("time", "2024-02-28"))
	if err != nil {
		log.Fatal(err)
	}

	values, err := cf.Read[float32](ctx, t2m)
	fmt.Println(values.Data, err)
	// Output: [281.25 280.5 NaN NaN] <nil>
}

func ExampleAppendData() {
	ctx, st := context.Background(), blobstore.NewMemory()
	_, err := cf.Create(ctx, st, "", cf.Spec{
		Dimensions: []cf.Dimension{{Name: "time", Len: 0}, {Name: "lat", Len: 2}},
		Variables: []cf.VariableSpec{
			{Name: "time", Dimensions: []string{"time"}, Units: "hours since 2024-01-01"},
			{Name: "t2m", Dimensions: []string{"time", "lat"}, Units: "K"},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	today := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	for range 2 {
		result, err := cf.AppendData(ctx, st, "", "time", map[string]cf.Data{
			"time": cf.DataOf([]time.Time{today}),
			"t2m":  cf.DataOf([]float64{281.5, math.NaN()}),
		})
		fmt.Println(result.Added, result.Len, err)
	}
	// Output:
	// 1 1 <nil>
	// 0 1 <nil>
}

func ExampleParseTimeUnits() {
	units, err := cf.ParseTimeUnits("days since 2000-01-01", cf.Day360)
	if err != nil {
		log.Fatal(err)
	}
	date, err := units.FromFloat(59.25)
	fmt.Println(date, err)
	// Output: 2000-02-30T06:00:00 <nil>
}

func ExampleParseDate() {
	first, last, err := cf.ParseDate("2024-02", cf.NoLeap)
	fmt.Println(first, last, err)
	// Output: 2024-02-01T00:00:00 2024-02-28T23:59:59.999999999 <nil>
}
