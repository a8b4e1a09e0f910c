package flat_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// flexSamples were written by the flexbuffers module of Python's flatbuffers 2.0.8.
var flexSamples = map[string]string{
	`null`:                           "000001",
	`true`:                           "016801",
	`-5`:                             "fb0401",
	`1099511627776`:                  "00000000000100000708",
	`1.5`:                            "0000c03f0e04",
	`0.1`:                            "9a9999999999b93f0f08",
	`"hé"`:                           "0368c3a900041401",
	`{}`:                             "00000100002401",
	`[]`:                             "00002801",
	`[1,"a",null,[false]]`:           "016100010068040107000604140028082801",
	`{"a":"","b":{"x":[1.25,-300]}}`: "62007800020000000000a03fd4feffff0e0601110101010f2a6100000002051f020102070d1424042401",
	// Typed and fixed vectors, indirect numbers, a blob, keys and NaN.
	`[[1,-2,70000],[1.5,2.5],[1,2,3],[true,false],-9,0.5,18446744073709551615,[1,2],["p","q"],null]`: "" +
		"0300000001000000feffffff701101000000c03f00002040010203020100f7000000003f0201027000710002050400000a00000000000000" +
		"34000000000000003000000000000000300000000000000034000000000000003a000000000000004000000000000000" +
		"ffffffffffffffff4b000000000000004c00000000000000000000000000f87f2e4a509018220b64380f5a2b01",
}

func TestFlexBuffersThatPythonWrote(t *testing.T) {
	for want, stored := range flexSamples {
		data, _ := hex.DecodeString(stored)
		if got, err := flat.FlexToJSON(data); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestFlexBuffersThatNeverEnd(t *testing.T) {
	// Each vector holds the one before it twice.
	doubling := "02" + "0000" + "0000" + strings.Repeat("02"+"0506"+"2828", 60) + "042801"
	for stored, want := range map[string]string{"010028022801": "nested", doubling: "too many offsets"} {
		data, _ := hex.DecodeString(stored)
		if _, err := flat.FlexToJSON(data); !errors.Is(err, gozarr.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzFlexBuffers(f *testing.F) {
	for _, stored := range flexSamples {
		data, _ := hex.DecodeString(stored)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := flat.FlexToJSON(data)
		if err == nil && !json.Valid(text) || err != nil && !errors.Is(err, gozarr.ErrCorrupt) {
			t.Fatalf("got %q, %v", text, err)
		}
	})
}
