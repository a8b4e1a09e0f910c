package progress

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// screen returns what a terminal's line shows after the output.
func screen(output string) string {
	var line []rune
	for part := range strings.SplitSeq(output, "\r") {
		text := []rune(part)
		line = append(text, line[min(len(text), len(line)):]...)
	}
	return strings.TrimSpace(string(line))
}

func TestBarShowsRateAndTimeLeft(t *testing.T) {
	for _, c := range []struct {
		unit                 Unit
		skipped, done, total int64
		want                 string
	}{
		{Bytes, 0, 20 << 20, 80 << 20, "copying 20 MiB of 80 MiB, 10 MiB/s, 6s left"},
		{Bytes, 40 << 20, 20 << 20, 80 << 20, "copying 60 MiB of 80 MiB, 10 MiB/s, 2s left"},
		{Items, 0, 1, 2000, "copying 1 of 2,000, 0.5/s, 1h6m38s left"},
		{Items, 0, 0, 5, "copying 0 of 5"},
		{Items, 0, 2, 1 << 30, "years left"},
		{Items, 0, 9, 4, "copying 4 of 4, 2/s, 0s left"},
	} {
		var out bytes.Buffer
		b := newBar(&out, 80, "copying", c.total, c.unit)
		b.Skip(c.skipped)
		b.Add(c.done)
		b.draw(2 * time.Second)
		if got := screen(out.String()); !strings.HasSuffix(got, c.want) {
			t.Errorf("line is %q, want it to end in %q", got, c.want)
		}
	}
}

func TestALongLabelShortensTheBarAndNotTheFigures(t *testing.T) {
	var out bytes.Buffer
	b := newBar(&out, 80, "stage 0 (1 of 2)", 900<<20, Bytes)
	b.Add(300 << 20)
	b.draw(2 * time.Second)
	if got := screen(out.String()); !strings.HasSuffix(got, "150 MiB/s, 4s left") || !strings.Contains(got, "█") {
		t.Errorf("the line is %q", got)
	}
}

func TestBarNeverWraps(t *testing.T) {
	for columns := 3; columns < 140; columns++ {
		var out bytes.Buffer
		b := newBar(&out, columns, "a rather long label", 1<<50, Bytes)
		b.Add(1 << 49)
		b.draw(time.Hour)
		if line := screen(out.String()) + "^C"; len([]rune(line)) >= columns {
			t.Errorf("%q fills %d columns", line, columns)
		}
	}
}

func TestBarAppearsLateAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		b := Start(&out, 80, "reading", 100, Items)
		shown := func() string {
			b.mu.Lock()
			defer b.mu.Unlock()
			return screen(out.String())
		}
		b.Add(50)
		time.Sleep(quiet - time.Millisecond)
		if got := shown(); got != "" {
			t.Errorf("a quick operation shows %q", got)
		}
		time.Sleep(time.Second)
		if got := shown(); !strings.Contains(got, "50 of 100") {
			t.Errorf("a slow operation shows %q", got)
		}
		b.Hide(func() {
			if got := screen(out.String()); got != "" {
				t.Errorf("a message would be printed over %q", got)
			}
		})
		time.Sleep(time.Second)
		b.Close()
		b.Close()
		if got := shown(); got != "" {
			t.Errorf("left on the screen: %q", got)
		}
	})
}
