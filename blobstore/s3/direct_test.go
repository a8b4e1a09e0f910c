package s3

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// recorder keeps a request and sends nothing.
type recorder struct{ last *http.Request }

func (r *recorder) Do(req *http.Request) (*http.Response, error) {
	r.last = req
	return nil, errors.New("not sent")
}

func TestDirectReadsGoWhereTheSDKsGo(t *testing.T) {
	describe := func(req *http.Request) string {
		_, scope, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=id/")
		scope, _, _ = strings.Cut(strings.TrimLeft(scope, "0123456789"), ",")
		return strings.Join([]string{req.URL.Scheme, req.URL.Host, req.URL.EscapedPath(), scope, req.Header.Get("Range"), req.Header.Get("X-Amz-Security-Token")}, " ")
	}
	for _, bucket := range []string{"plain", "with.dots"} {
		for _, o := range []s3.Options{
			{Region: "us-east-1"},
			{Region: "cn-north-1"},
			{Region: "eu-west-1", UsePathStyle: true},
			{Region: "us-west-2", EndpointOptions: s3.EndpointResolverOptions{UseFIPSEndpoint: aws.FIPSEndpointStateEnabled, UseDualStackEndpoint: aws.DualStackEndpointStateEnabled}},
			{Region: "auto", BaseEndpoint: new("https://account.example.org")},
			{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:9000/behind/proxy"), UsePathStyle: true},
		} {
			var sent recorder
			o.HTTPClient, o.Retryer, o.Credentials = &sent, aws.NopRetryer{}, credentials.NewStaticCredentialsProvider("id", "secret", "token")
			sdk := s3.New(o)
			direct := newDirectReader(t.Context(), sdk.Options(), bucket)
			if direct == nil {
				t.Fatalf("no direct reads for %s in %s", bucket, o.Region)
			}
			for _, key := range []string{"c/0/1", "é +%#?&=~*'(x)/.zarray"} {
				input := &s3.GetObjectInput{Bucket: &bucket, Key: &key, Range: new("bytes=-16")}
				_, _ = sdk.GetObject(t.Context(), input)
				want := describe(sent.last)
				sent.last = nil
				_, _ = direct.get(t.Context(), input)
				if got := describe(sent.last); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			}
		}
	}
	if newDirectReader(t.Context(), s3.New(s3.Options{Region: "us-west-2"}).Options(), "express--usw2-az1--x-s3") != nil {
		t.Error("a directory bucket signs in another way, and must go through the SDK")
	}
}
