package cloudtest

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"google.golang.org/api/option"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// A direct is a transport that calls a server's handler, so that a store can run on a bubble's clock.
type direct struct {
	server http.Handler
	mu     sync.Mutex
	choose func(*http.Request) flaky.Fault // its calls do not overlap
	down   bool                            // connections are refused
}

func (d *direct) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	if d.down {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	if r.Host, r.RequestURI = r.URL.Host, r.URL.RequestURI(); r.ContentLength >= 0 {
		r.Header.Set("Content-Length", fmt.Sprint(r.ContentLength))
	}
	var fault flaky.Fault
	if d.mu.Lock(); d.choose != nil {
		fault = d.choose(r)
	}
	d.mu.Unlock()
	answer := httptest.NewRecorder()
	if fault != nil {
		fault(answer, r, d.server)
	} else {
		d.server.ServeHTTP(answer, r)
	}
	resp := answer.Result()
	resp.Request = r
	return resp, nil
}

// onEachCloud runs a test in a bubble, with each cloud's SDK and the store's default retries.
func onEachCloud(t *testing.T, test func(t *testing.T, s *blobstore.Store, link *direct)) {
	each(t, mocks, func(t *testing.T, start server) {
		link := &direct{server: &dataLake{flat: true}}
		b := start(t, func(server http.Handler) http.Handler {
			if server != nil {
				link.server = server
			}
			return link.server
		})
		synctest.Test(t, func(t *testing.T) {
			s, err := blobstore.FromBucket(directBucket(t, b, &http.Client{Transport: link}))
			must(t, err)
			test(t, s, link)
		})
	})
}

func directBucket(t *testing.T, b testserver.Bucket, via *http.Client) (bucket *blob.Bucket) {
	var err error
	switch {
	case is(t, "s3"):
		bucket, err = s3blob.OpenBucket(t.Context(), awss3.New(awss3.Options{
			BaseEndpoint: &b.Endpoint, UsePathStyle: true, Region: "us-east-1", HTTPClient: via,
			Credentials:                credentials.NewStaticCredentialsProvider(testserver.S3User, testserver.S3Secret, ""),
			RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		}), b.Name, nil)
	case is(t, "gcs"):
		client, clientErr := storage.NewClient(t.Context(), option.WithEndpoint(b.Endpoint+"/storage/v1/"), option.WithHTTPClient(via), option.WithoutAuthentication())
		must(t, clientErr)
		bucket, err = gcsblob.OpenBucket(t.Context(), nil, b.Name, &gcsblob.Options{Client: client})
	default:
		client, clientErr := container.NewClientWithNoCredential(b.Endpoint+"/"+b.Name, &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: via}})
		must(t, clientErr)
		bucket, err = azureblob.OpenBucket(t.Context(), client, nil)
	}
	must(t, err)
	return bucket
}

// slowDown is the test's cloud's own way to throttle.
func slowDown(t *testing.T) flaky.Fault {
	status, code := http.StatusServiceUnavailable, "SlowDown"
	if is(t, "gcs") {
		status = http.StatusTooManyRequests
	} else if is(t, "azure") {
		code = "ServerBusy"
	}
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refusing(status, code)(nil).ServeHTTP(w, r)
	}
}

func failingFor(d time.Duration, fault flaky.Fault) func(*http.Request) flaky.Fault {
	end := time.Now().Add(d)
	return func(*http.Request) flaky.Fault {
		if time.Now().Before(end) {
			return fault
		}
		return nil
	}
}

func isWrite(r *http.Request) bool { return r.Method == http.MethodPut || r.Method == http.MethodPost }

func TestEveryOperationOutlastsThrottling(t *testing.T) {
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		ctx := t.Context()
		for _, fault := range []flaky.Fault{slowDown(t), flaky.Unavailable} {
			for _, operation := range []func(){
				func() { must(t, s.Create(ctx, "a/k", []byte("v"))) },
				func() { must(t, s.Put(ctx, "a/l", nil)) },
				func() { must(t, s.Update(ctx, "a/k", noLimit, appending("w"))) },
				func() { wantObject(t, s, "a/k", "vw") },
				func() { must(t, s.Delete(ctx, "a/l")) },
				func() { must(t, s.DeleteAll(ctx, "a")) },
				func() { wantError(t, get(t, s, "a/k"), gozarr.ErrNotFound, "") },
			} {
				link.choose = failingFor(2*time.Minute, fault)
				operation()
			}
		}
	})
}

func TestOnlyAServicesOwnRefusalIsSurelyNotApplied(t *testing.T) {
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		var fault flaky.Fault
		link.choose = func(r *http.Request) flaky.Fault {
			if isWrite(r) {
				return fault
			}
			return nil
		}
		fault = slowDown(t)
		err := s.Create(t.Context(), "k", []byte("a"))
		if wantError(t, err, nil, "throttling"); strings.Contains(fmt.Sprint(err), gozarr.ErrOutcomeUnknown.Error()) || s.Stats().Lookups > 0 {
			t.Errorf("got %v after %+v", err, s.Stats())
		}
		fault = func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			flaky.Unavailable(w, r, server)
		}
		must(t, s.Create(t.Context(), "k", []byte("a")))
		must(t, s.Update(t.Context(), "k", noLimit, appending("b")))
		wantObject(t, s, "k", "ab")
	})
}

func TestUploadsInPartsOutlastThrottling(t *testing.T) {
	data := make([]byte, wire.LargeUpload+1)
	data[wire.PartSize], data[wire.LargeUpload] = 1, 2
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		// The last part, which is short, and the request that ends the upload are each turned away a dozen times.
		seen := map[string]int{}
		link.choose = func(r *http.Request) flaky.Fault {
			piece := r.URL.String() + r.Header.Get("Content-Range")
			if seen[piece]++; len(seen) == 1 || seen[piece] > 12 || r.ContentLength == wire.PartSize {
				return nil
			}
			return slowDown(t)
		}
		must(t, s.Put(t.Context(), "k", data))
		link.choose = nil
		if got, err := s.Get(t.Context(), "k", noLimit); err != nil || !bytes.Equal(got, data) || s.Stats().Writes != 1 || s.Stats().Retries < 12 {
			t.Errorf("read %d bytes, %v, after %+v", len(got), err, s.Stats())
		}
	})
}

func TestARefusedConnectionStillFailsSoon(t *testing.T) {
	large := make([]byte, wire.LargeUpload+1)
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		link.down = true
		start := time.Now()
		wantError(t, get(t, s, "k"), syscall.ECONNREFUSED, "gave up")
		wantError(t, s.Put(t.Context(), "k", large), syscall.ECONNREFUSED, "gave up")
		if took := time.Since(start); took > 30*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

var keyInBulkDelete = regexp.MustCompile(`<Object><Key>([^<]*)</Key></Object>`)

// With a third of the keys refused each time, a request for all of them would never succeed.
func TestBulkDeletesGoOnWithTheKeysThatWereThrottled(t *testing.T) {
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		for i := range 100 {
			must(t, s.Put(t.Context(), fmt.Sprint("c/", i), nil))
		}
		random := rand.New(rand.NewPCG(1, 2))
		busy := func() bool { return random.IntN(3) == 0 }
		if lake, ok := link.server.(*dataLake); ok {
			lake.busy = busy
		}
		someKeys := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			body, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, "<DeleteResult>")
			for _, key := range keyInBulkDelete.FindAllStringSubmatch(string(body), -1) {
				if busy() {
					_, _ = fmt.Fprintf(w, "<Error><Key>%s</Key><Code>SlowDown</Code></Error>", key[1])
				} else {
					server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, strings.TrimSuffix(r.URL.Path, "/")+"/"+key[1], nil))
				}
			}
			_, _ = io.WriteString(w, "</DeleteResult>")
		}
		link.choose = func(r *http.Request) flaky.Fault {
			if r.URL.Query().Has("delete") {
				return someKeys
			}
			if r.Method == http.MethodDelete && busy() {
				return slowDown(t)
			}
			return nil
		}
		must(t, s.DeleteAll(t.Context(), "c"))
		if left, stats := count(t, s), s.Stats(); left > 0 || stats.Retries == 0 || stats.Deletes > 20 && !is(t, "gcs") {
			t.Errorf("%d objects are left after %+v", left, stats)
		}
	})
}

func TestAWebServersThrottlingIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := &direct{server: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "v") })}
		s := open(t, "http://127.0.0.1", blobstore.WithHTTPClient(&http.Client{Transport: link}))
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusBadGateway} {
			link.choose = failingFor(2*time.Minute, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) })
			if err := get(t, s, "k"); (err != nil) != (status == http.StatusBadGateway) {
				t.Errorf("status %d: %v", status, err)
			}
		}
	})
}

// No service promises that a throttled write was not applied, and older MinIO answers SlowDown
// when too few of its disks took one.
func TestAThrottledWriteThatLandedIsNotDoubled(t *testing.T) {
	onEachCloud(t, func(t *testing.T, s *blobstore.Store, link *direct) {
		writes := 0
		link.choose = func(r *http.Request) flaky.Fault {
			if !isWrite(r) {
				return nil
			}
			if writes++; writes%2 == 0 {
				return nil
			}
			return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				server.ServeHTTP(httptest.NewRecorder(), r)
				slowDown(t)(w, r, server)
			}
		}
		must(t, s.Create(t.Context(), "k", []byte("a")))
		must(t, s.Update(t.Context(), "k", noLimit, appending("b")))
		wantObject(t, s, "k", "ab")
	})
}
