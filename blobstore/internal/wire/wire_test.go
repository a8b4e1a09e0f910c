package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"syscall"
	"testing"
)

func TestNetwork(t *testing.T) {
	for _, c := range []struct {
		cause                 error
		transient, notApplied bool
	}{
		{&net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}, false, false},
		{&net.OpError{Op: "dial", Err: &net.DNSError{Err: "timeout", IsTimeout: true}}, true, true},
		{&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, true, true},
		{&net.OpError{Op: "read", Err: syscall.ECONNRESET}, true, false},
		{io.EOF, true, false},
		{ErrRedirects, false, false},
	} {
		err := Network(&url.Error{Op: "Put", URL: "https://me:pw@host/a?sig=x y", Err: c.cause})
		transient, ok := errors.AsType[*Transient](err)
		if ok != c.transient || ok && transient.NotApplied != c.notApplied || !errors.Is(err, c.cause) {
			t.Errorf("%v: got %#v", c.cause, err)
		}
		if want := `Put "https://host/a": ` + c.cause.Error(); err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestRevokedPayloadIsNotRead(t *testing.T) {
	payload := Lend([]byte("ab"))
	first, _ := payload.Read(make([]byte, 1))
	payload.Revoke()
	if second, err := payload.Read(make([]byte, 1)); first != 1 || second != 0 || err == nil || err == io.EOF {
		t.Errorf("read %d, then %d and %v", first, second, err)
	}
}

func TestParts(t *testing.T) {
	data := make([]byte, 2*PartSize+1)
	data[PartSize], data[2*PartSize] = 1, 2
	if parts := Parts(data); len(parts) != 3 || !bytes.Equal(bytes.Join(parts, nil), data) || len(Parts(data[1:])) != 2 {
		t.Errorf("cut into %d parts", len(parts))
	}
}

func FuzzExtent(f *testing.F) {
	f.Add("bytes 2-5/10", int64(4))
	f.Add("bytes 0-9223372036854775807/*", int64(-1))
	f.Add("bytes */10", int64(0))
	f.Fuzz(func(t *testing.T, contentRange string, length int64) {
		offset, size, err := Extent(contentRange, length)
		if err == nil && (offset < 0 || size >= 0 && length > size-offset) {
			t.Errorf("%d bytes at %d of %d", length, offset, size)
		}
	})
}
