package wire

import (
	"bytes"
	"io/fs"
	"net/http"
	"sync"
	"time"
)

// TagName is the name, in an object's metadata, of the tag that a conditional write leaves.
const TagName = "gozarrtag"

// NewTransport returns a transport that keeps a connection for each request in flight.
func NewTransport(maxRequests int) *http.Transport {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	SizePool(t, maxRequests)
	return t
}

// WithSafeRedirects returns a copy of a client that sends no Referer, which would hand a
// signed query to the next host.
func WithSafeRedirects(client http.Client) *http.Client {
	check := client.CheckRedirect
	client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		req.Header.Del("Referer")
		switch {
		case check != nil:
			return check(req, via)
		case len(via) >= 10:
			return ErrRedirects
		}
		return nil
	}
	return &client
}

// SizePool fits a transport to a request budget. It also stops it from inflating bodies.
func SizePool(t *http.Transport, maxRequests int) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = 0, maxRequests, 0
	t.DisableCompression = true
	shareConnections(t)
}

// A Payload lends bytes to a request. A transport may go on reading a body after the call
// has failed, when the caller is already free to reuse them.
type Payload struct {
	mu     sync.Mutex
	reader *bytes.Reader // nil once revoked
}

// Lend returns a payload, on which the caller must call Revoke.
func Lend(data []byte) *Payload { return &Payload{reader: bytes.NewReader(data)} }

// Revoke makes further reads fail.
func (p *Payload) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reader = nil
}

func (p *Payload) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reader == nil {
		return 0, fs.ErrClosed
	}
	return p.reader.Read(b)
}

func (p *Payload) Seek(offset int64, whence int) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reader == nil {
		return 0, fs.ErrClosed
	}
	return p.reader.Seek(offset, whence)
}

// Close does nothing, so that an SDK can rewind the payload and send it again.
func (p *Payload) Close() error { return nil }
