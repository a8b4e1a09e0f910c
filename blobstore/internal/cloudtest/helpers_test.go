package cloudtest

import (
	"math"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/testserver"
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

var must, open, wantError, wantObject = expect.NoError, expect.Open, expect.Error, expect.Object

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
		return blobstore.Change{Data: []byte(string(old) + text), NeverRepeats: true}, nil
	}
}
