// Package progress shows how far a long operation has come, with its rate and the
// time left, on one line of a terminal.
package progress

import (
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// Unit is what a bar counts.
type Unit int

// The units.
const (
	Bytes Unit = iota
	Items
)

const (
	// quiet keeps a bar hidden at first, so that quick operations do not flicker.
	quiet = 400 * time.Millisecond
	tick  = 150 * time.Millisecond

	// The line has a fixed layout, so that the bar does not jitter as the figures change.
	figuresWidth = len("100% ||  1023 MiB of 1.0 GiB, 120 MiB/s, 1m12s left")
	maxBarWidth  = 40
	// echoWidth is kept free for the terminal's "^C", which would wrap the line.
	echoWidth = 2
)

// Bar is safe for concurrent use, and counting costs one atomic operation. All
// methods of a nil *Bar work, and draw nothing.
type Bar struct {
	terminal io.Writer
	width    int
	label    string
	unit     Unit
	stop     func()

	done, total, skipped atomic.Int64

	mu    sync.Mutex
	shown bool
}

// Start draws a bar on a terminal of some width until Close. Nothing shows while total is 0.
func Start(terminal io.Writer, columns int, label string, total int64, unit Unit) *Bar {
	b := newBar(terminal, columns, label, total, unit)
	quit, finished := make(chan struct{}), make(chan struct{})
	b.stop = sync.OnceFunc(func() {
		close(quit)
		<-finished
		b.Hide(func() {})
	})
	go func() {
		defer close(finished)
		started, ticker := time.Now(), time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-quit:
				return
			case <-ticker.C:
				if elapsed := time.Since(started); elapsed >= quiet {
					b.draw(elapsed)
				}
			}
		}
	}()
	return b
}

func newBar(terminal io.Writer, columns int, label string, total int64, unit Unit) *Bar {
	b := &Bar{terminal: terminal, width: max(columns-1, echoWidth), label: label, unit: unit}
	b.total.Store(total)
	return b
}

// Add counts n more units as done.
func (b *Bar) Add(n int64) {
	if b != nil && b.done.Add(n) < 0 {
		b.done.Store(math.MaxInt64) // The size of a sparse array can pass that.
	}
}

// Set replaces the count of units done.
func (b *Bar) Set(done int64) {
	if b != nil {
		b.done.Store(done)
	}
}

// Skip counts n units as done without crediting them to the rate: the work of an
// earlier run.
func (b *Bar) Skip(n int64) {
	if b != nil {
		b.skipped.Add(n)
		b.done.Add(n)
	}
}

// Report replaces both the count of units done and the number to do.
func (b *Bar) Report(done, total int64) {
	if b != nil {
		b.total.Store(total)
		b.done.Store(done)
	}
}

// Hide takes the bar off the screen while f prints.
func (b *Bar) Hide(f func()) {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.shown {
			fmt.Fprintf(b.terminal, "\r%*s\r", b.width, "")
			b.shown = false
		}
	}
	f()
}

// Close erases the bar. It may be called more than once.
func (b *Bar) Close() {
	if b != nil {
		b.stop()
	}
}

func (b *Bar) draw(elapsed time.Duration) {
	total := b.total.Load()
	if total <= 0 {
		return
	}
	done := min(b.done.Load(), total)
	fraction, width := float64(done)/float64(total), b.width-echoWidth
	line := fmt.Sprintf("%3d%% ", int(100*fraction))
	if cells := min(width-len(b.label)-figuresWidth, maxBarWidth); cells >= 5 {
		filled := int(fraction * float64(cells))
		line += "|" + strings.Repeat("█", filled) + strings.Repeat(" ", cells-filled) + "| "
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	fmt.Fprintf(b.terminal, "\r%-*.*s", width, width, line+b.status(done, total, elapsed))
	b.shown = true
}

// status takes the rate over the whole run. That of the last seconds swings wildly when
// work is counted a shard at a time.
func (b *Bar) status(done, total int64, elapsed time.Duration) string {
	status := fmt.Sprintf("%s %s of %s", b.label, b.amount(float64(done)), b.amount(float64(total)))
	rate := float64(done-b.skipped.Load()) / elapsed.Seconds()
	if rate <= 0 {
		return status
	}
	return fmt.Sprintf("%s, %s/s, %s left", status, b.amount(rate), duration(float64(total-done)/rate))
}

func (b *Bar) amount(n float64) string {
	switch {
	case b.unit == Bytes:
		return humanize.IBytes(uint64(n))
	case n < 10:
		return humanize.FtoaWithDigits(n, 2)
	}
	return humanize.Comma(int64(n))
}

func duration(seconds float64) string {
	const day = 24 * 60 * 60
	switch {
	case seconds > 365*day:
		return "years"
	case seconds > 2*day:
		return fmt.Sprintf("%.0f days", seconds/day)
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}
