package s3_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/s3"
)

func ExampleWithCredentials() {
	ctx := context.Background()
	keys := credentials.NewStaticCredentialsProvider("access key", "secret key", "")
	st, err := blobstore.Open(ctx, "s3://climate/era5.zarr?endpoint=http://localhost:9000", s3.WithCredentials(keys))
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()
	fmt.Println(st.Sub("t2m").URL())
	// Output: s3://climate/era5.zarr/t2m?endpoint=http%3A%2F%2Flocalhost%3A9000
}
