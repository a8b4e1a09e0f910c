package codec_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/conversiontest"
)

func TestRegistrationsChangeNoReleasedConversion(t *testing.T) { conversiontest.CheckReleased(t) }

func TestBadRegistrationsPanicAndLeaveNothing(t *testing.T) {
	shorthand := func([]string, dtype.Type) (json.RawMessage, error) { return nil, nil }
	before := codec.Names()
	for _, c := range []struct {
		name    string
		factory codec.Factory
		traits  codec.Traits
		want    string
	}{
		{"test.new", nil, codec.Traits{}, "codec: test.new is registered without a factory"},
		{"zstd", newXOR, codec.Traits{}, "codec: zstd is registered twice"},
		{"test.new", newXOR, codec.Traits{V2ID: "zstd"}, "belongs to zstd"},
		{"numcodecs.new", newXOR, codec.Traits{V2ID: "other"}, "cannot have other"},
		{"test.new", newXOR, codec.Traits{Kind: 9}, "kind 9"},
		{"test.new", newXOR, codec.Traits{Shorthand: shorthand}, "shorthand"},
		{"test.new", newXOR, codec.Traits{Kind: codec.BytesToBytes, DecodeOnly: true, Shorthand: shorthand}, "shorthand"},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, c.want) {
					t.Errorf("%s: the panic is %q, want %q", c.name, got, c.want)
				}
			}()
			codec.RegisterWithTraits(c.name, c.factory, c.traits)
		}()
	}
	if after := codec.Names(); !slices.Equal(after, before) {
		t.Errorf("the codecs are now %q", after)
	}
}
