package blobstore

import (
	"cmp"
	"net/http"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// An Option configures a store as it is opened.
type Option func(*config)

type config struct {
	maxRequests        int
	retries            Retries
	patient            bool // throttling is waited out by the clock, and uses up no attempts
	readOnly           bool
	singleWriter       bool
	noSync             bool
	noHedging          bool
	forbiddenAsMissing bool
	overwrite          bool
	httpClient         *http.Client
	providers          []Provider
	warn               func(gozarr.Warning)
	allowedRefs        []route
	optionErr          error        // of an option that was given a bad argument
	sharedCounters     *counters    // if set, those of the store whose targets this one holds
	slashed            slashedParts // from an HTTP URL, not from an option
	anonymous          bool         // a bucket's URL says so
	query              string       // of a remote URL; it may hold secrets, so a store's URL leaves it out
}

func newConfig(opts []Option) config {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	c.maxRequests = cmp.Or(max(c.maxRequests, 0), min(128, openfiles.Connections()))
	c.patient = c.retries.Attempts <= 0 && c.retries.Delay <= 0
	c.retries.Attempts = cmp.Or(max(c.retries.Attempts, 0), 10)
	c.retries.Delay = cmp.Or(max(c.retries.Delay, 0), 25*time.Millisecond)
	c.retries.Timeout = cmp.Or(max(c.retries.Timeout, 0), 30*time.Second)
	return c
}

func (c config) newCounters() *counters { return cmp.Or(c.sharedCounters, new(counters)) }

// WithMaxRequests sets how many requests a remote store runs at once, and sizes its
// connection pool to match. The default is 128, or an eighth of the files that the process
// may have open if that is less. It runs fewer while the server throttles.
func WithMaxRequests(n int) Option { return func(c *config) { c.maxRequests = n } }

// WithoutHedging stops a remote store from sending a read again when it is far slower than
// the store's other reads. Such hedges otherwise add up to one request in twenty.
func WithoutHedging() Option { return func(c *config) { c.noHedging = true } }

// WithReadOnly makes every write fail with [gozarr.ErrReadOnly].
func WithReadOnly() Option { return func(c *config) { c.readOnly = true } }

// WithSingleWriter declares that nothing but this Store writes its objects. That allows
// [Store.Update] where there is neither a lock nor compare-and-swap.
func WithSingleWriter() Option { return func(c *config) { c.singleWriter = true } }

// WithoutSync lets writes to local disk return before they are on disk. They stay atomic
// if the process dies, but a power cut can lose or empty them.
func WithoutSync() Option { return func(c *config) { c.noSync = true } }

// WithForbiddenAsMissing reads "403 Forbidden" from S3 or an HTTP server as "no such key".
// S3 answers so for a missing key when the caller may not list the bucket. A chunk that
// really is forbidden then reads as the fill value.
func WithForbiddenAsMissing() Option { return func(c *config) { c.forbiddenAsMissing = true } }

// WithHTTPClient sets the client for http:// and https:// URLs, for example to add a header.
func WithHTTPClient(client *http.Client) Option { return func(c *config) { c.httpClient = client } }

// Retries says how a store repeats a request after throttling, a server error, a broken
// connection or a stall. Zero fields keep their defaults.
//
// By default a throttled request, which is one answered with 429 or 503, uses up no attempts
// and is repeated for five minutes. If Attempts or Delay is set, it counts as any other failure.
type Retries struct {
	// Attempts is the most times that a request is sent. The default is 10.
	Attempts int
	// Delay is the longest first pause. It doubles each time, to at most 128 times as
	// much. The default is 25 ms. A server's Retry-After is added to it.
	Delay time.Duration
	// Timeout is how long a remote request may make no progress. An upload gets as much
	// again for each 512 KiB. The default is 30 s.
	Timeout time.Duration
}

// WithRetries sets how requests are repeated.
func WithRetries(r Retries) Option { return func(c *config) { c.retries = r } }
