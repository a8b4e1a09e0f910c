// Package azure adds azblob:// URLs to package blobstore, for Azure Blob Storage:
//
//	import _ "github.com/gozarr/gozarr/blobstore/azure"
//
//	azblob://container/prefix?storage_account=name
//	azblob://container/prefix?storage_account=name&anonymous=true
//	azblob://container/prefix?endpoint=http://localhost:10000/name
//
// The account may also come from AZURE_STORAGE_ACCOUNT. The parameters domain, protocol, cdn
// and localemu are those of [gocloud.dev/blob/azureblob].
//
// Credentials are the first of: an option of this package; anonymous=true; a shared access
// signature in the URL's query; AZURE_STORAGE_KEY; AZURE_STORAGE_SAS_TOKEN;
// AZURE_STORAGE_CONNECTION_STRING; Azure's default credential chain.
//
// Importing the package also lets [blobstore.FromBucket] take azureblob buckets.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

func init() { blobstore.Register(provider(credentials{})) }

// credentials holds at most one way to authenticate.
type credentials struct {
	token            azcore.TokenCredential
	account, key     string
	signature        string
	connectionString string
	anonymous        bool
}

// WithCredentials authenticates an azblob:// store with Microsoft Entra tokens.
func WithCredentials(token azcore.TokenCredential) blobstore.Option {
	return blobstore.WithProvider(provider(credentials{token: token}))
}

// WithSharedKey authenticates an azblob:// store with an account's name and key.
func WithSharedKey(account, key string) blobstore.Option {
	return blobstore.WithProvider(provider(credentials{account: account, key: key}))
}

func provider(given credentials) blobstore.Provider {
	return blobstore.Provider{
		Scheme: azureblob.Scheme,
		Open: func(_ context.Context, u *url.URL, settings blobstore.Settings) (blobstore.Driver, error) {
			return open(u, settings, given)
		},
		Upgrade: upgrade,
	}
}

func open(u *url.URL, settings blobstore.Settings, c credentials) (blobstore.Driver, error) {
	if u.User != nil {
		return nil, fmt.Errorf("%w: the URL's host is the container; name the account with ?storage_account=", gozarr.ErrInvalid)
	}
	query := u.Query()
	service := azureblob.NewDefaultServiceURLOptions()
	service.AccountName = cmp.Or(query.Get("storage_account"), c.account, service.AccountName)
	service.StorageDomain = cmp.Or(query.Get("domain"), service.StorageDomain)
	service.Protocol = cmp.Or(query.Get("protocol"), service.Protocol)
	service.SASToken = ""
	for _, name := range []string{"storage_account", "domain", "protocol"} {
		query.Del(name)
	}
	var anonymous bool
	endpoint, err := wire.TakeEndpoint(query, "https")
	err = errors.Join(err, wire.TakeFlag(query, "anonymous", &anonymous),
		wire.TakeFlag(query, "cdn", &service.IsCDN), wire.TakeFlag(query, "localemu", &service.IsLocalEmulator))
	if err != nil {
		return nil, err
	}
	// What is left is a shared access signature, and stays out of the store's URL.
	public := u.Query()
	for name := range query {
		if !query.Has("sig") {
			return nil, fmt.Errorf("%w: unknown parameter %q", gozarr.ErrInvalid, name)
		}
		public.Del(name)
	}
	if endpoint != "" && service.AccountName == "" {
		service.AccountName = accountOf(endpoint)
	}
	if c.token == nil && c.key == "" {
		c = findCredentials(anonymous, query.Encode(), service.AccountName)
	}
	if endpoint == "" && c.connectionString == "" {
		if service.AccountName == "" {
			return nil, fmt.Errorf("%w: name the account with ?storage_account= or AZURE_STORAGE_ACCOUNT", gozarr.ErrInvalid)
		}
		address, err := azureblob.NewServiceURL(service)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", gozarr.ErrInvalid, err)
		}
		endpoint = string(address)
		public.Set("storage_account", service.AccountName)
	}

	pool := wire.NewTransport(settings.MaxRequests)
	opts := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: wire.WithSafeRedirects(http.Client{Transport: pool})}}
	client, err := c.newClient(endpoint, u.Host, opts)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", gozarr.ErrInvalid, wire.Redact(err))
	}
	address := url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: public.Encode()}
	return &driver{client: client, url: address.String(), pool: pool}, nil
}

// accountOf takes the account from an endpoint's path, as emulators have it, or from its host.
func accountOf(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	if u.Path != "" {
		return path.Base(u.Path)
	}
	account, _, _ := strings.Cut(u.Hostname(), ".")
	return account
}

func findCredentials(anonymous bool, signature, account string) credentials {
	key := os.Getenv("AZURE_STORAGE_KEY")
	switch {
	case anonymous:
		return credentials{anonymous: true}
	case signature != "":
		return credentials{signature: signature}
	case key != "" && account != "":
		return credentials{account: account, key: key}
	case os.Getenv("AZURE_STORAGE_SAS_TOKEN") != "":
		return credentials{signature: strings.TrimPrefix(os.Getenv("AZURE_STORAGE_SAS_TOKEN"), "?")}
	}
	connection := cmp.Or(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGEBLOB_CONNECTIONSTRING"))
	// A connection string brings its own endpoint, so it must not redirect a URL for another account.
	if strings.Contains(connection, "AccountName=") && !strings.Contains(connection+";", "AccountName="+account+";") {
		connection = ""
	}
	return credentials{connectionString: connection}
}

func (c credentials) newClient(endpoint, name string, opts *container.ClientOptions) (client *container.Client, err error) {
	address := endpoint + "/" + url.PathEscape(name)
	switch {
	case c.anonymous:
		return container.NewClientWithNoCredential(address, opts)
	case c.signature != "":
		return container.NewClientWithNoCredential(address+"?"+c.signature, opts)
	case c.connectionString != "" && endpoint != "":
		return container.NewClientFromConnectionString(strings.TrimRight(c.connectionString, ";")+";BlobEndpoint="+endpoint, name, opts)
	case c.connectionString != "":
		return container.NewClientFromConnectionString(c.connectionString, name, opts)
	case c.key != "":
		key, err := container.NewSharedKeyCredential(c.account, c.key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, key, opts)
	case c.token == nil:
		if c.token, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
			return nil, err
		}
	}
	return container.NewClient(address, c.token, opts)
}

// upgrade takes a bucket's client and prefix. Requests then go straight to the client, since
// the portable layer reports a failed DNS lookup as "not found" and hides versions.
func upgrade(bucket *blob.Bucket, _ blobstore.Settings) (blobstore.Driver, error) {
	var client *container.Client
	if !bucket.As(&client) {
		return nil, nil
	}
	var listing *container.ListBlobsHierarchyOptions
	_, _, err := bucket.ListPage(context.Background(), blob.FirstPageToken, 1, &blob.ListOptions{BeforeList: func(as func(any) bool) error {
		as(&listing)
		return errors.New("the request has been seen")
	}})
	if listing == nil {
		return nil, fmt.Errorf("inspect the Azure bucket: %w", err)
	}
	withoutQuery, _, _ := strings.Cut(client.URL(), "?")
	endpoint, name := path.Split(strings.TrimSuffix(withoutQuery, "/"))
	address := url.URL{
		Scheme: azureblob.Scheme, Host: name, Path: strings.TrimSuffix("/"+*listing.Prefix, "/"),
		RawQuery: url.Values{"endpoint": {strings.TrimSuffix(endpoint, "/")}}.Encode(),
	}
	return &driver{client: client, prefix: *listing.Prefix, url: address.String()}, nil
}
