package dataset

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset/internal/links"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
	"github.com/gozarr/gozarr/internal/wording"
)

// linkRequests is how many links a dataset reads at once.
const linkRequests = 32

// Link is a sample that is kept outside the dataset.
type Link struct {
	// URL is a local path, or a file, http, https, s3, gs or azblob URL. A relative path starts
	// from the dataset's own folder. It cannot hold a password or a signature.
	URL string
	// Credential is the name of the [Location] to open it with, and never a secret.
	Credential string
}

// Location allows the links beneath one URL that name one credential.
type Location struct {
	// URL is a folder, or a URL that links must start with, by whole path segments. A cloud
	// URL's query, such as a region, is used to open it, and its package must be imported.
	URL string
	// Credential is the name that links must give. The empty name allows those that give none.
	Credential string

	// Store, if set, is what URL names, opened by the caller with that credential. It is used
	// as it is, so its own redirects and symbolic links are not checked, and it is left open.
	Store *blobstore.Store
	// Header is sent with HTTP requests to this location, and to no other.
	Header http.Header
	// Transport makes those requests. The default is like [http.DefaultTransport].
	Transport http.RoundTripper

	MaxBytes int64 // of one sample; the default is 1 GiB
}

func (l Link) sample() dtype.Buffer {
	return dtype.Buffer{Type: dtype.String, Shape: []int{2}, Items: []string{l.URL, l.Credential}}
}

func linkOf(sample dtype.Buffer) Link { return Link{sample.Items[0], sample.Items[1]} }

func (l Link) check() error { return links.Check(l.URL) }

// linkOpener reads the links of stacks.
type linkOpener struct {
	*links.Opener
	crew *sched.Crew
}

func newLinkOpener(h *home) (*linkOpener, error) {
	allowed := make([]links.Location, len(h.locations))
	for i, l := range h.locations {
		allowed[i] = links.Location(l)
	}
	opener, err := links.NewOpener(h.store.URL(), h.path, allowed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wording.AllowLinks, err)
	}
	return &linkOpener{opener, sched.NewCrew(min(linkRequests, openfiles.Connections()))}, nil
}

// resolve returns the bytes that each link points to.
func (o *linkOpener) resolve(ctx context.Context, stored Stack) ([]dtype.Buffer, error) {
	samples := make([]dtype.Buffer, stored.Len())
	return samples, o.each(ctx, stored, func(i int, data []byte) {
		samples[i] = dtype.Buffer{Type: dtype.Uint8, Shape: []int{len(data)}, Bytes: data}
	})
}

func (o *linkOpener) verify(ctx context.Context, stored Stack) error {
	return o.each(ctx, stored, func(int, []byte) {})
}

func (o *linkOpener) each(ctx context.Context, stored Stack, use func(i int, data []byte)) error {
	return each(ctx, o.crew, stored.Len(), func(ctx context.Context, i int) error {
		link := linkOf(stored.Sample(i))
		data, err := o.Read(ctx, link.URL, link.Credential)
		if err == nil {
			use(i, data)
		}
		return err
	})
}
