package metadata_test

import (
	"fmt"
	"log"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func ExampleNewArray() {
	m, err := metadata.NewArray(metadata.ArraySpec{
		Format: 2,
		Shape:  []int{100, 100},
		Type:   dtype.Float32,
		Grid:   metadata.Grid{Chunks: []int{10, 100}},
		Codecs: []metadata.Codec{{Name: "bytes"}, {Name: "gzip", Config: []byte(`{"level": 6}`)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	docs, err := m.Documents()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s", docs[1].Name, docs[1].Data)
	// Output:
	// .zarray {
	//   "zarr_format": 2,
	//   "shape": [100, 100],
	//   "chunks": [10, 100],
	//   "dtype": "<f4",
	//   "fill_value": null,
	//   "order": "C",
	//   "filters": null,
	//   "compressor": {
	//     "id": "gzip",
	//     "level": 6
	//   },
	//   "dimension_separator": "."
	// }
}

func ExampleArray_ToFormat() {
	zarray := `{"zarr_format": 2, "shape": [6, 8], "chunks": [3, 4], "dtype": ">i2", "order": "F", "fill_value": -1}`
	old, err := metadata.ParseV2Array([]byte(zarray), []byte(`{"_ARRAY_DIMENSIONS": ["y", "x"]}`))
	if err != nil {
		log.Fatal(err)
	}
	m, err := old.ToFormat(3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.ChunkKey([]int{1, 0}), m.DimensionNames(), m.Attributes())
	fmt.Printf("%s\n", m.Codecs())
	// Output:
	// 1.0 [y x] {"_FillValue":-1}
	// [{transpose {"order":[1,0]}} {bytes {"endian":"big"}}]
}

func ExampleAttributes() {
	attrs, err := metadata.NewAttributes(map[string]any{"units": "K", "scale_factor": 2.0})
	if err != nil {
		log.Fatal(err)
	}
	var units string
	if err := attrs.Get("units", &units); err != nil {
		log.Fatal(err)
	}
	fmt.Println(units, attrs.Without("units"))
	// Output: K {"scale_factor":2.0}
}
