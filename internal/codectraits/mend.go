package codectraits

import "encoding/json"

// A Mendable is the error of a configuration that can be read but must not be written, with a
// configuration that may be, and under which the codec does the same to its input.
type Mendable struct {
	Err    error
	Config json.RawMessage
	// Index is the codec's place in its chain. Config is of use only if that codec is not sharding.
	Index int
}

func (m *Mendable) Error() string { return m.Err.Error() }
func (m *Mendable) Unwrap() error { return m.Err }

const (
	// JSONName is the codec that stores a chunk as the text of a JSON list.
	JSONName = NumcodecsPrefix + "json2"
	// JSONVerbatim is a setting of ours for that codec, which is never stored. It makes every
	// element read as its JSON text, so that the string "1" and the number 1 can be told apart.
	JSONVerbatim = "gozarr_verbatim"
)
