package cloudtest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// An issuer hands out numbered tokens, which claim to last an hour but end when the test says.
type issuer struct {
	issued, expired atomic.Int64
	refusal         atomic.Int64 // the status of the next request for a token, if it is to fail
}

func (i *issuer) guard(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var token int64
		if _, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer %d", &token); token <= i.expired.Load() {
			w.Header().Set("WWW-Authenticate", "Bearer authorization_uri=https://127.0.0.1/tenant/oauth2/authorize resource_id=https://storage.azure.com")
			refusing(http.StatusUnauthorized, "InvalidAuthenticationInfo")(nil).ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(w, r)
	})
}

// ServeHTTP is an OAuth token endpoint.
func (i *issuer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if status := i.refusal.Swap(0); status != 0 {
		w.WriteHeader(int(status))
		_, _ = io.WriteString(w, "{}")
		return
	}
	_, _ = fmt.Fprintf(w, `{"access_token":"%d","token_type":"Bearer","expires_in":3600}`, i.issued.Add(1))
}

func (i *issuer) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if status := i.refusal.Swap(0); status != 0 {
		return azcore.AccessToken{}, &azidentity.AuthenticationFailedError{RawResponse: &http.Response{StatusCode: int(status), Body: http.NoBody}}
	}
	return azcore.AccessToken{Token: fmt.Sprint(i.issued.Add(1)), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func checkTokensAreRenewed(t *testing.T, s *blobstore.Store, tokens *issuer) {
	ctx := t.Context()
	must(t, s.Put(ctx, "a/l", nil))
	for _, refusal := range []int64{0, http.StatusTooManyRequests} {
		for _, operation := range []func(){
			func() { must(t, s.Create(ctx, "a/k", []byte("v"))) },
			func() { must(t, s.Update(ctx, "a/k", noLimit, appending("w"))) },
			func() { wantObject(t, s, "a/k", "vw") },
			func() { must(t, s.Delete(ctx, "a/l")) },
			func() { must(t, s.DeleteAll(ctx, "a")) },
		} {
			tokens.expired.Store(tokens.issued.Load())
			tokens.refusal.Store(refusal)
			operation()
		}
	}
	tokens.expired.Store(1 << 60)
	before := s.Stats().Retries
	if wantError(t, get(t, s, "k"), fs.ErrPermission, "401"); s.Stats().Retries > before {
		t.Errorf("revoked credentials were retried: %+v", s.Stats())
	}
}

func TestExpiredGCSTokensAreRenewed(t *testing.T) {
	tokens := new(issuer)
	endpoint := httptest.NewServer(tokens)
	defer endpoint.Close()
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "test@example.invalid", "token_uri": endpoint.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	must(t, err)
	file := filepath.Join(t.TempDir(), "account.json")
	must(t, os.WriteFile(file, account, 0o600))
	// The library that is the default asks nothing of any server but the account's token_uri.
	t.Setenv("GOOGLE_API_GO_EXPERIMENTAL_DISABLE_NEW_AUTH_LIB", "true")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	b := testserver.GCSBucket(t, tokens.guard)
	checkTokensAreRenewed(t, open(t, strings.Replace(b.URL(""), "anonymous=true&", "", 1), quickRetries), tokens)
}

func TestExpiredAzureTokensAreRenewed(t *testing.T) {
	t.Parallel()
	tokens := new(issuer)
	server := httptest.NewTLSServer(tokens.guard(&dataLake{flat: true})) // The SDK sends no token in the clear.
	defer server.Close()
	client, err := container.NewClient(server.URL+"/acct/box", tokens, &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: server.Client()}})
	must(t, err)
	bucket, err := azureblob.OpenBucket(t.Context(), client, nil)
	must(t, err)
	checkTokensAreRenewed(t, fromBucket(t, bucket), tokens)
}
