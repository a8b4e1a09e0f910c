// Package testserver gives tests a fresh bucket on each kind of cloud server. S3 and GCS run
// in the test's process. MinIO and Azurite run outside it, and a test that needs one is
// skipped unless its endpoint is set. Every store has explicit credentials and a loopback endpoint.
package testserver

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/azure"
	_ "github.com/gozarr/gozarr/blobstore/gcs" // for gs://
	"github.com/gozarr/gozarr/blobstore/s3"
)

// The credentials that MinIO and Azurite must be started with.
const (
	S3User       = "testuser"
	S3Secret     = "testsecret123"
	AzureAccount = "acct"
	AzureKey     = "dGVzdGtleQ=="
)

// A Wrapper stands between a store and its server, to count, delay or fail requests. It may be nil.
type Wrapper = func(http.Handler) http.Handler

// A Bucket is a new, empty bucket.
type Bucket struct {
	Name     string
	Endpoint string

	scheme      string
	query       url.Values
	credentials []blobstore.Option
}

// URL returns the address of a path in the bucket.
func (b Bucket) URL(path string) string {
	query := url.Values{"endpoint": {b.Endpoint}}
	for name, values := range b.query {
		query[name] = values
	}
	u := url.URL{Scheme: b.scheme, Host: b.Name, Path: strings.TrimSuffix("/"+path, "/"), RawQuery: query.Encode()}
	return u.String()
}

// Options returns the bucket's credentials followed by opts.
func (b Bucket) Options(opts ...blobstore.Option) []blobstore.Option {
	return append(append([]blobstore.Option{}, b.credentials...), opts...)
}

// Open returns a store with a client of its own, which is closed with the test. It does not
// hedge, so its requests can be counted on a machine that stalls.
func (b Bucket) Open(t testing.TB, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	s, err := blobstore.Open(t.Context(), b.URL(""), append(b.Options(opts...), blobstore.WithoutHedging())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// S3 returns a store on gofakes3.
func S3(t testing.TB, opts ...blobstore.Option) *blobstore.Store { return S3With(t, nil, opts...) }

// S3With is S3 with the server's handler wrapped.
func S3With(t testing.TB, wrap Wrapper, opts ...blobstore.Option) *blobstore.Store {
	return S3Bucket(t, wrap).Open(t, opts...)
}

// GCS returns a store on fake-gcs-server.
func GCS(t testing.TB, opts ...blobstore.Option) *blobstore.Store { return GCSWith(t, nil, opts...) }

// GCSWith is GCS with the server's handler wrapped.
func GCSWith(t testing.TB, wrap Wrapper, opts ...blobstore.Option) *blobstore.Store {
	return GCSBucket(t, wrap).Open(t, opts...)
}

// MinIO returns a store on the server at GOZARR_MINIO_ENDPOINT.
func MinIO(t testing.TB, opts ...blobstore.Option) *blobstore.Store {
	return MinIOBucket(t, nil).Open(t, opts...)
}

// Azurite returns a store on the server at GOZARR_AZURITE_ENDPOINT.
func Azurite(t testing.TB, opts ...blobstore.Option) *blobstore.Store {
	return AzuriteBucket(t, nil).Open(t, opts...)
}

// MinIOURL returns a bucket's URL, and the environment with which another process can open it.
func MinIOURL(t testing.TB) (url string, env []string) {
	return MinIOBucket(t, nil).URL(""), []string{"AWS_ACCESS_KEY_ID=" + S3User, "AWS_SECRET_ACCESS_KEY=" + S3Secret, "AWS_EC2_METADATA_DISABLED=true"}
}

func newName() string { return "test-" + strings.ToLower(rand.Text()[:13]) }

func serve(t testing.TB, handler http.Handler, wrap Wrapper) string {
	if wrap != nil {
		handler = wrap(handler)
	}
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func s3Bucket(name, endpoint string) Bucket {
	return Bucket{
		Name: name, Endpoint: endpoint, scheme: "s3", query: url.Values{"region": {"us-east-1"}},
		credentials: []blobstore.Option{s3.WithCredentials(credentials.NewStaticCredentialsProvider(S3User, S3Secret, ""))},
	}
}

// S3Bucket starts gofakes3.
func S3Bucket(t testing.TB, wrap Wrapper) Bucket {
	t.Helper()
	name, backend := newName(), s3mem.New()
	if err := backend.CreateBucket(name); err != nil {
		t.Fatal(err)
	}
	return s3Bucket(name, serve(t, gofakes3.New(backend).Server(), wrap))
}

// GCSBucket starts fake-gcs-server.
func GCSBucket(t testing.TB, wrap Wrapper) Bucket {
	t.Helper()
	var handler http.Handler
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(w, r) }), wrap)
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http", PublicHost: "127.0.0.1", ExternalURL: endpoint})
	if err != nil {
		t.Fatal(err)
	}
	name := newName()
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	handler = server.HTTPHandler()
	return Bucket{Name: name, Endpoint: endpoint, scheme: "gs", query: url.Values{"anonymous": {"true"}}}
}

// outside returns the endpoint of a server that is already running, and the same behind wrap.
func outside(t testing.TB, variable string, wrap Wrapper) (direct, wrapped string) {
	t.Helper()
	direct = os.Getenv(variable)
	if direct == "" {
		t.Skipf("set %s to the address of a running server", variable)
	}
	target, err := url.Parse(direct)
	if err != nil {
		t.Fatal(err)
	}
	if wrap == nil {
		return direct, direct
	}
	// This kind of proxy keeps the Host header, which signatures cover.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return direct, serve(t, proxy, wrap)
}

// MinIOBucket makes a bucket on MinIO, and removes it after the test.
func MinIOBucket(t testing.TB, wrap Wrapper) Bucket {
	t.Helper()
	direct, wrapped := outside(t, "GOZARR_MINIO_ENDPOINT", wrap)
	name := newName()
	client := awss3.New(awss3.Options{
		BaseEndpoint: &direct, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(S3User, S3Secret, ""),
	})
	if _, err := client.CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: &name}); err != nil {
		t.Fatal(err)
	}
	cleaner := s3Bucket(name, direct).Open(t)
	t.Cleanup(func() {
		_ = cleaner.DeleteAll(context.Background(), "")
		_, _ = client.DeleteBucket(context.Background(), &awss3.DeleteBucketInput{Bucket: &name})
	})
	return s3Bucket(name, wrapped)
}

// AzuriteBucket makes a container on Azurite, and removes it after the test.
func AzuriteBucket(t testing.TB, wrap Wrapper) Bucket {
	t.Helper()
	direct, wrapped := outside(t, "GOZARR_AZURITE_ENDPOINT", wrap)
	name := newName()
	client := AzureClient(t, direct+"/"+AzureAccount+"/"+name)
	if _, err := client.Create(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Delete(context.Background(), nil) })
	return azureBucket(name, wrapped)
}

// AzureMock returns a container on a handler of the test's own, for failures that need no Azurite.
func AzureMock(t testing.TB, handler http.Handler) Bucket {
	return azureBucket(newName(), serve(t, handler, nil))
}

func azureBucket(name, server string) Bucket {
	return Bucket{
		Name: name, Endpoint: server + "/" + AzureAccount, scheme: "azblob",
		credentials: []blobstore.Option{azure.WithSharedKey(AzureAccount, AzureKey)},
	}
}

// AzureClient returns the SDK's client for a container's URL.
func AzureClient(t testing.TB, url string) *container.Client {
	t.Helper()
	key, err := container.NewSharedKeyCredential(AzureAccount, AzureKey)
	if err != nil {
		t.Fatal(err)
	}
	client, err := container.NewClientWithSharedKeyCredential(url, key, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}
