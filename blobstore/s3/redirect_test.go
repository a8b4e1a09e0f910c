package s3

import (
	"net/url"
	"testing"
)

func TestWhereCredentialsMayFollow(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"https://store.example/a", "https://STORE.example:443/b", true},
		{"http://store.example", "https://store.example", true},
		{"https://b.s3.amazonaws.com", "https://b.s3.eu-west-1.amazonaws.com", true},
		{"https://store.example", "https://store.example:8443", false},
		{"https://store.example", "https://cdn.store.example", false},
		{"https://store.example", "https://b.s3.amazonaws.com", false},
		{"http://b.s3.amazonaws.com", "https://c.s3.amazonaws.com", false},
		{"https://b.s3.amazonaws.com", "https://b.s3.amazonaws.com.example", false},
	} {
		from, _ := url.Parse(c.from)
		to, _ := url.Parse(c.to)
		if sameOperator(from, to) != c.want {
			t.Errorf("from %s to %s: want %t", c.from, c.to, c.want)
		}
	}
}
