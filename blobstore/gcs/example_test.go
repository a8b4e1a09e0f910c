package gcs_test

import (
	"context"
	"fmt"
	"log"

	"golang.org/x/oauth2"
	"google.golang.org/api/option"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/gcs"
)

func ExampleWithCredentials() {
	tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "a token"})
	st, err := blobstore.Open(context.Background(), "gs://climate/era5.zarr?endpoint=http://localhost:4443", gcs.WithCredentials(option.WithTokenSource(tokens)))
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()
	fmt.Println(st.Sub("t2m").URL())
	// Output: gs://climate/era5.zarr/t2m?endpoint=http%3A%2F%2Flocalhost%3A4443
}
