package zarrio

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	_ "github.com/gozarr/gozarr/blobstore/azure"
	_ "github.com/gozarr/gozarr/blobstore/gcs"
	_ "github.com/gozarr/gozarr/blobstore/s3"
)

// unasked returns the address of a server that no request should reach.
func unasked(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request for %s", r.URL) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachCloudTakesItsPublicParameters(t *testing.T) {
	endpoint, config := unasked(t), t.TempDir()+"/config"
	if err := os.WriteFile(config, []byte("[profile mine]\nregion = us-east-1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": config, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	const role = "arn:aws:iam::1:role/reader"
	values := map[string]string{
		"endpoint": endpoint, "anonymous": "true", "prefix": "p/", "region": "eu-north-1", "profile": "mine", "ssetype": "AES256",
		"role": role, "role_duration": "1h", "rate_limiter_capacity": "10", "requester_pays": "true",
		"request_checksum_calculation": "when_required", "response_checksum_validation": "when_required",
	}
	for scheme, needed := range map[string][]string{"s3": {"role", "prefix", "hedging", "requester_pays"}, "gs": {"user_project"}, "azblob": nil} {
		for _, name := range append(needed, publicParameters(scheme)...) {
			query := url.Values{"endpoint": {endpoint}}
			if scheme != "s3" {
				query.Set("anonymous", "true")
			} else if strings.HasPrefix(name, "role_") || name == "web_identity_token_file" {
				query.Set("role", role)
			}
			query.Set(name, cmp.Or(values[name], "false"))
			address := scheme + "://bucket/a?" + query.Encode()
			st, workerURL, err := openOnLauncher(t.Context(), address)
			if err != nil || workerURL != address {
				t.Errorf("%s with %s: got %q and %v", scheme, name, workerURL, err)
				continue
			}
			_ = st.Close()
		}
	}
}

func TestSecretsAndAnotherCloudsParametersAreRefused(t *testing.T) {
	endpoint := unasked(t)
	for _, c := range [][2]string{
		{"azblob", "sv=1&sig=SECRET"}, {"azblob", "sv=1&sig=SECRET|zip:a"}, {"s3", "SECRET"}, {"s3", "region=a;SECRET"},
		{"s3", "endpoint=http://me:SECRET@127.0.0.1"}, {"other", "endpoint=me:SECRET@127.0.0.1"},
		{"gs", "universe_domain=example.invalid"}, {"gs", "region=eu"},
	} {
		_, _, err := openOnLauncher(t.Context(), c[0]+"://bucket/a?anonymous=true&endpoint="+endpoint+"&"+c[1])
		if !errors.Is(err, gozarr.ErrInvalid) || !strings.Contains(err.Error(), "pipeline") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", c, err)
		}
	}
}
