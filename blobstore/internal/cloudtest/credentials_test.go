package cloudtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2"
	"google.golang.org/api/option"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/gcs"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func TestCredentialsAreSentButNeverShown(t *testing.T) {
	token := gcs.WithCredentials(option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "SECRET"})))
	for name, c := range map[string]struct {
		cloud, query string
		env          []string
		opts         []blobstore.Option
		want         string
	}{
		"s3 environment":   {"s3", "", []string{"AWS_ACCESS_KEY_ID", "SECRETID", "AWS_SECRET_ACCESS_KEY", "SECRET"}, nil, "Credential=SECRETID/"},
		"s3 anonymous":     {"s3", "&anonymous=true", nil, nil, ""},
		"gcs token":        {"gcs", "", nil, []blobstore.Option{token}, "Bearer SECRET"},
		"gcs anonymous":    {"gcs", "&anonymous=true", nil, nil, ""},
		"azure key":        {"azure", "", []string{"AZURE_STORAGE_KEY", "SECRETAA"}, nil, "SharedKey acct:"},
		"azure URL SAS":    {"azure", "&sv=1&sig=SECRET", nil, nil, "SECRET"},
		"azure SAS":        {"azure", "", []string{"AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=SECRET"}, nil, "SECRET"},
		"azure connection": {"azure", "", []string{"AZURE_STORAGE_CONNECTION_STRING", "AccountName=acct;AccountKey=SECRETAA;BlobEndpoint=http://127.0.0.1/acct;"}, nil, "SharedKey acct:"},
		"azure anonymous":  {"azure", "&anonymous=true", []string{"AZURE_STORAGE_KEY", "SECRETAA"}, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			for i := 0; i < len(c.env); i += 2 {
				t.Setenv(c.env[i], c.env[i+1])
			}
			b := mocks[c.cloud](t, flaky.Wrap(func(r *http.Request) flaky.Fault {
				sent := r.Header.Get("Authorization") + r.URL.Query().Get("sig")
				if !strings.Contains(sent, c.want) || c.want == "" && sent != "" {
					t.Errorf("sent %q, want %q", sent, c.want)
				}
				if strings.HasSuffix(r.URL.Path, "/reset") {
					return flaky.Reset
				}
				return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
					refusing(http.StatusForbidden, "AuthenticationFailed")(nil).ServeHTTP(w, r)
				}
			}))
			s := open(t, strings.Replace(b.URL(""), "anonymous=true&", "", 1)+c.query, append(c.opts, quickRetries)...)
			denied, reset := get(t, s, "k"), get(t, s, "reset")
			wantError(t, denied, fs.ErrPermission, "AuthenticationFailed")
			wantError(t, reset, nil, "gave up")
			if shown := fmt.Sprint(s.URL(), denied, reset, s.Put(t.Context(), "k", nil), s.DeleteAll(t.Context(), "")); strings.Contains(shown, "SECRET") {
				t.Errorf("a secret shows in %s", shown)
			}
		})
	}
}

func TestMissingS3CredentialsFailAtOnce(t *testing.T) {
	none := s3.WithCredentials(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New("none found")
	}))
	s := testserver.S3(t, none)
	if wantError(t, get(t, s, "k"), fs.ErrPermission, "anonymous=true"); s.Stats().Retries > 0 {
		t.Errorf("%+v", s.Stats())
	}
}

func TestGocloudURLForms(t *testing.T) {
	t.Run("gcs emulator", func(t *testing.T) {
		b := testserver.GCSBucket(t, nil)
		must(t, b.Open(t).Put(t.Context(), "a/k", []byte("v")))
		t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(b.Endpoint, "http://"))
		wantObject(t, open(t, "gs://"+b.Name+"/a"), "k", "v")
		wantObject(t, open(t, "gs://"+b.Name+"?prefix=a/"), "k", "v")
	})
	t.Run("s3", func(t *testing.T) {
		b := testserver.S3Bucket(t, nil)
		query := "?endpoint=" + b.Endpoint + "&use_path_style=true&region=us-east-1&request_checksum_calculation=when_required&response_checksum_validation=when_required"
		must(t, open(t, "s3://"+b.Name+"/a"+query, b.Options()...).Put(t.Context(), "k", []byte("v")))
		t.Setenv("AWS_ENDPOINT_URL", b.Endpoint)
		wantObject(t, open(t, "s3://"+b.Name, b.Options()...), "a/k", "v")
	})
	t.Run("azure", func(t *testing.T) {
		b := mocks["azure"](t, answering(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.URL.Path) }))
		t.Setenv("AZURE_STORAGE_ACCOUNT", testserver.AzureAccount)
		t.Setenv("AZURE_STORAGE_KEY", testserver.AzureKey)
		domain := strings.TrimSuffix(strings.TrimPrefix(b.Endpoint, "http://"), "/"+testserver.AzureAccount)
		wantObject(t, open(t, "azblob://box/a?protocol=http&localemu=true&domain="+domain), "k", "/acct/box/a/k")
	})
}

func TestBadCloudURLs(t *testing.T) {
	each(t, mocks, func(t *testing.T, start server) {
		b := start(t, refusing(http.StatusTeapot, ""))
		for _, url := range []string{
			b.URL("") + "&typo=SECRET", b.URL("a/../b"), strings.Replace(b.URL(""), "//", "//id:SECRET@", 1),
			strings.Replace(b.URL(""), "127.0.0.1", "id:SECRET@127.0.0.1", 1),
		} {
			_, err := blobstore.Open(t.Context(), url, b.Options()...)
			if wantError(t, err, gozarr.ErrInvalid, b.Name); strings.Contains(fmt.Sprint(err), "SECRET") {
				t.Errorf("a secret shows in %v", err)
			}
		}
	})
}

func TestS3RegionIsFoundOnce(t *testing.T) {
	for _, status := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		var misdirected atomic.Int64
		b := testserver.S3Bucket(t, inEUNorth(&misdirected, refusing(status, "PermanentRedirect")(nil)))
		s := open(t, strings.Replace(b.URL(""), "&region=us-east-1", "", 1), b.Options()...)
		must(t, s.Create(t.Context(), "k", []byte("v")))
		if wantObject(t, s, "k", "v"); misdirected.Load() != 1 {
			t.Errorf("%d requests went to the wrong region", misdirected.Load())
		}
	}
}

func TestS3EncryptionIsAskedFor(t *testing.T) {
	b := testserver.S3Bucket(t, answering(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Server-Side-Encryption") != "aws:kms" || r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") != "mine" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	must(t, open(t, b.URL("")+"&ssetype=aws:kms&kmskeyid=mine", b.Options()...).Put(t.Context(), "k", nil))
}

// inEUNorth counts the requests that are signed for another region, and has refuse answer them.
func inEUNorth(misdirected *atomic.Int64, refuse http.Handler) testserver.Wrapper {
	return flaky.Wrap(func(r *http.Request) flaky.Fault {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
			return nil
		}
		misdirected.Add(1)
		return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			refuse.ServeHTTP(w, r)
		}
	})
}
