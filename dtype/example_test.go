package dtype_test

import (
	"fmt"
	"log"
	"time"

	"github.com/gozarr/gozarr/dtype"
)

func ExampleOf() {
	type Reading struct {
		Station string     `zarr:"station,dtype=U8"`
		At      time.Time  `zarr:"time,dtype=datetime64[s]"`
		Wind    [2]float32 `zarr:"wind"`
	}
	t, err := dtype.Of[Reading]()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t, t.Size())
	// Output: struct{station U8, time datetime64[s], wind [2]float32} 48
}

func ExampleRound() {
	half := dtype.Round[dtype.F16](3.14159)
	fmt.Println(half, half.Float32()) // 3.14 3.140625
	// Output: 3.14 3.140625
}

func ExampleValueOf() {
	fill, err := dtype.ValueOf(dtype.Int16, -9999)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fill)

	_, err = dtype.ValueOf(dtype.Uint8, -9999)
	fmt.Println(err)
	// Output:
	// -9999
	// type mismatch: -9999 does not fit in uint8
}

func ExampleConvert() {
	counts := dtype.Buffer{Type: dtype.Uint8, Bytes: []byte{1, 2, 255}}

	floats := make([]float64, counts.Len())
	binding, err := dtype.Bind[float64](dtype.Float64)
	if err != nil {
		log.Fatal(err)
	}
	view, _ := binding.View(floats)
	if err := dtype.Convert(view, counts); err != nil {
		log.Fatal(err)
	}
	fmt.Println(floats)
	// Output: [1 2 255]
}

func ExampleIsNaT() {
	days, err := dtype.DateTime("D", 1)
	if err != nil {
		log.Fatal(err)
	}
	missing, err := days.ParseFill([]byte(`"NaT"`), 3, dtype.LittleEndian)
	if err != nil {
		log.Fatal(err)
	}
	at, err := dtype.As[time.Time](missing)
	fmt.Println(dtype.IsNaT(at), err)
	// Output: true <nil>
}
