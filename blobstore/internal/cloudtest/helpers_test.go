package cloudtest

import (
	"errors"
	"math"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testserver"
)

const noLimit = math.MaxInt64

// With a fifth of the requests failing, the default ten attempts would now and then run out
// over a long suite.
var quickRetries = blobstore.WithRetries(blobstore.Retries{Attempts: 16, Delay: 10 * time.Microsecond})

// TestMain hides the machine's own cloud settings.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "STORAGE_EMULATOR_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	m.Run()
}

type server = func(testing.TB, testserver.Wrapper) testserver.Bucket

var servers = map[string]server{
	"gofakes3": testserver.S3Bucket, "fake-gcs": testserver.GCSBucket,
	"MinIO": testserver.MinIOBucket, "Azurite": testserver.AzuriteBucket,
}

// mocks reach each cloud's client with no outside server. The wrapper must answer every request.
var mocks = map[string]server{
	"s3": testserver.S3Bucket, "gcs": testserver.GCSBucket,
	"azure": func(t testing.TB, wrap testserver.Wrapper) testserver.Bucket {
		return testserver.AzureMock(t, wrap(nil))
	},
}

func each(t *testing.T, servers map[string]server, test func(t *testing.T, start server)) {
	t.Parallel()
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

func is(t *testing.T, server string) bool { return strings.Contains(t.Name(), "/"+server) }

func answering(handler http.HandlerFunc) testserver.Wrapper {
	return func(http.Handler) http.Handler { return handler }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	s, err := blobstore.Open(t.Context(), url, opts...)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func wantObject(t *testing.T, s *blobstore.Store, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key, noLimit); err != nil || string(got) != want {
		t.Errorf("%q: got %.40q, %v; want %.40q", key, got, err, want)
	}
}

// wantError checks an error's kind, if one is given, and its text. Only ErrNotFound may be ErrNotFound.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) ||
		kind != gozarr.ErrNotFound && errors.Is(err, gozarr.ErrNotFound) {
		t.Errorf("got error %v; want %v with %q", err, kind, text)
	}
}

func get(t *testing.T, s *blobstore.Store, key string) error {
	_, err := s.Get(t.Context(), key, noLimit)
	return err
}

func count(t *testing.T, s *blobstore.Store) (n int) {
	for _, err := range s.List(t.Context(), "") {
		must(t, err)
		n++
	}
	return n
}

func appending(text string) func([]byte, bool) (blobstore.Change, error) {
	return func(old []byte, _ bool) (blobstore.Change, error) {
		return blobstore.Change{Data: []byte(string(old) + text)}, nil
	}
}
