package metadata_test

import (
	"errors"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

// A walk yields the zero Node for a member that cannot be read.
func TestZeroNodeIsEmpty(t *testing.T) {
	var n metadata.Node
	if _, err := n.Documents(); n.Format() != 0 || n.Attributes().Len() != 0 || !errors.Is(err, gozarr.ErrInvalid) {
		t.Errorf("format %d, attributes %v, error %v", n.Format(), n.Attributes(), err)
	}
}
