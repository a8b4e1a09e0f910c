package zarrio_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	_ "github.com/gozarr/gozarr/blobstore/s3"
)

// The credentials that MinIO must be started with.
const minioUser, minioSecret = "testuser", "testsecret123"

// onMinIO makes a bucket on the server at GOZARR_MINIO_ENDPOINT, and returns a way to name
// places in it. The workers find the credentials in the environment, since a URL may not hold them.
func onMinIO(t *testing.T) func(name string) string {
	endpoint := os.Getenv("GOZARR_MINIO_ENDPOINT")
	if endpoint == "" {
		t.Skip("set GOZARR_MINIO_ENDPOINT to the address of a running server")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", minioUser)
	t.Setenv("AWS_SECRET_ACCESS_KEY", minioSecret)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")

	const region = "us-east-1"
	bucket := "test-" + strings.ToLower(rand.Text())
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: region,
		Credentials: credentials.NewStaticCredentialsProvider(minioUser, minioSecret, ""),
	})
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	check(t, err)

	query := url.Values{"endpoint": {endpoint}, "region": {region}}.Encode()
	address := func(name string) string { return "s3://" + bucket + "/" + name + "?" + query }
	root := open(t, address(""))
	t.Cleanup(func() {
		_ = root.DeleteAll(context.Background(), "")
		_, _ = client.DeleteBucket(context.Background(), &s3.DeleteBucketInput{Bucket: &bucket})
	})
	return address
}
