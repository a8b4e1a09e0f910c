package metadata_test

import (
	"testing"

	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/testing/conversiontest"
)

func TestConversionsWithoutPackageCodec(t *testing.T) {
	if _, registered := codectraits.Find("zstd", 3); registered {
		t.Fatal("these tests link package codec, so they no longer show what a program without it gets")
	}
	conversiontest.CheckReleased(t)
}
