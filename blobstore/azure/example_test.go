package azure_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/azure"
)

func ExampleWithSharedKey() {
	st, err := blobstore.Open(context.Background(), "azblob://climate/era5.zarr?endpoint=http://localhost:10000/acct", azure.WithSharedKey("acct", "a2V5"))
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()
	fmt.Println(st.Sub("t2m").URL())
	// Output: azblob://climate/era5.zarr/t2m?endpoint=http%3A%2F%2Flocalhost%3A10000%2Facct
}
