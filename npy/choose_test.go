package npy_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/npy"
)

func ExampleFile_ChooseCompression() {
	ctx := context.Background()
	file, err := npy.Open(ctx, "testdata/float32.npy")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	compression, err := file.ChooseCompression(ctx, array.Spec{Chunks: []int{1, 3, 4}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(compression)
	// Output: zstd:3
}

func TestAutoImportsEveryTypeAndOrder(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.npy")
	imported := 0
	for _, name := range names {
		file, err := npy.Open(t.Context(), name)
		if err != nil {
			continue // Some files are there to be refused.
		}
		defer file.Close()
		a, err := npy.Import(t.Context(), file, blobstore.NewMemory(), array.Spec{Format: 2, Compression: array.AutoCompression})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want, wantErr := file.ReadRegion(t.Context(), array.Region{Start: make([]int, len(a.Shape())), Shape: a.Shape()})
		if got, err := a.ReadBuffer(t.Context()); err != nil || wantErr != nil || !bytes.Equal(got.Bytes, want.Bytes) {
			t.Errorf("%s has other values: %v, %v", name, err, wantErr)
		}
		imported++
	}
	if imported < 40 {
		t.Errorf("only %d files were tried", imported)
	}
}
