// Package codectraits holds what each codec's registration says about it.
//
// Package codec fills the table. It is kept here because package metadata, which
// codec imports, needs it too, to convert a chain between Zarr versions.
package codectraits

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/gozarr/gozarr/dtype"
)

// NumcodecsPrefix makes a codec name of a v2 id.
const NumcodecsPrefix = "numcodecs."

// A Kind is the place of a codec in a v3 chain.
type Kind int

// The kinds have the same numbers as in package codec, which documents them.
const (
	Unknown Kind = iota
	ArrayToArray
	ArrayToBytes
	BytesToBytes
)

// Traits has the fields that codec.Traits documents, and the codec's name.
type Traits struct {
	// Name is the name that the codec is registered under, which is its name in v3.
	Name       string
	Kind       Kind
	V2ID       string
	Lossless   bool
	Checksum   bool
	DecodeOnly bool
	Shorthand  func(settings []string, t dtype.Type) (json.RawMessage, error)
}

var table = struct {
	sync.RWMutex
	byName map[string]Traits
	// nameOfV2ID has the codecs whose names do not already spell their ids.
	nameOfV2ID map[string]string
}{byName: map[string]Traits{}, nameOfV2ID: map[string]string{}}

// Add records a codec. It returns an error, and records nothing, if the name or the v2 id
// is taken or the traits contradict each other.
func Add(t Traits) error {
	table.Lock()
	defer table.Unlock()
	id, prefixed := strings.CutPrefix(t.Name, NumcodecsPrefix)
	_, nameTaken := table.byName[t.Name]
	owner, idTaken := table.nameOfV2ID[t.V2ID]
	switch {
	case nameTaken:
		return fmt.Errorf("%s is registered twice", t.Name)
	case t.Kind < Unknown || t.Kind > BytesToBytes:
		return fmt.Errorf("%s is registered with the kind %d, which does not exist", t.Name, t.Kind)
	case t.Shorthand != nil && (t.DecodeOnly || t.Kind != ArrayToBytes && t.Kind != BytesToBytes):
		return fmt.Errorf("%s has a shorthand, so it must be able to encode, and to give bytes", t.Name)
	case prefixed && t.V2ID != "" && t.V2ID != id:
		return fmt.Errorf("%s has the v2 id %s by its name, and cannot have %s", t.Name, id, t.V2ID)
	case prefixed:
		t.V2ID = id
	case idTaken:
		return fmt.Errorf("%s is registered with the v2 id %s, which belongs to %s", t.Name, t.V2ID, owner)
	case t.V2ID != "":
		table.nameOfV2ID[t.V2ID] = t.Name
	}
	table.byName[t.Name] = t
	return nil
}

// Find returns the codec that a name in a document of the given Zarr version stands for.
// In v2 the name is an id with [NumcodecsPrefix] before it. If no codec is registered
// under that name, the one that declares the id is taken, or else the one named as the id.
func Find(name string, format int) (Traits, bool) {
	table.RLock()
	defer table.RUnlock()
	t, ok := table.byName[name]
	if ok || format != 2 {
		return t, ok
	}
	name = strings.TrimPrefix(name, NumcodecsPrefix)
	if owner, ok := table.nameOfV2ID[name]; ok {
		name = owner
	}
	t, ok = table.byName[name]
	return t, ok
}

// Shorthands returns the codecs that have a shorthand, by their names without
// [NumcodecsPrefix]. Of "x" and "numcodecs.x", it is "x" that counts.
func Shorthands() map[string]Traits {
	table.RLock()
	defer table.RUnlock()
	found := map[string]Traits{}
	for name, t := range table.byName {
		short := strings.TrimPrefix(name, NumcodecsPrefix)
		if t.Shorthand != nil && (short == name || table.byName[short].Shorthand == nil) {
			found[short] = t
		}
	}
	return found
}
