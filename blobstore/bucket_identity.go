package blobstore

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"gocloud.dev/blob/driver"

	"github.com/gozarr/gozarr"
)

// A bucketIdentity is what lies beneath a gocloud bucket and its wrappers.
type bucketIdentity struct {
	kind    string // the package of a gocloud driver, or "bucket" for anyone else's
	address uintptr
	prefix  string
}

var gocloudDriverPackage = regexp.MustCompile(`^gocloud\.dev/blob/(\w+blob)(/|$)`)

var errOpaqueBucket = fmt.Errorf("%w: this version of gocloud.dev does not show which driver a bucket has; open the store by its URL", gozarr.ErrUnsupported)

// identifyBucket finds the driver in a blob.Bucket by reflection, since Bucket.As can name it only
// to a program that links its SDK. It refuses a layout that it does not know: a cloud's bucket that
// passed for a plain one would report some failures as missing keys.
func identifyBucket(holder reflect.Value) (bucketIdentity, error) {
	found := bucketIdentity{kind: "bucket"}
	for {
		v := heldDriver(holder)
		if v.Kind() == reflect.Pointer {
			found.address, v = v.Pointer(), v.Elem()
		}
		if !v.IsValid() {
			return found, errOpaqueBucket
		}
		from := v.Type().PkgPath()
		if name := gocloudDriverPackage.FindStringSubmatch(from); name != nil {
			found.kind = name[1]
			return found, nil
		}
		if !strings.HasPrefix(from, "gocloud.dev/") {
			return found, nil
		}
		// Any other type of gocloud's must be a wrapper.
		if v.Kind() != reflect.Struct {
			return found, errOpaqueBucket
		}
		if prefix := v.FieldByName("prefix"); prefix.Kind() == reflect.String {
			found.prefix = prefix.String() + found.prefix
		}
		holder = v
	}
}

// heldDriver returns the value in a struct's only field of type driver.Bucket, whatever its
// name. It returns the zero Value if there is not just one.
func heldDriver(holder reflect.Value) reflect.Value {
	var held []reflect.Value
	for i := range holder.NumField() {
		if field := holder.Field(i); field.Type() == reflect.TypeFor[driver.Bucket]() {
			held = append(held, field.Elem())
		}
	}
	if len(held) != 1 {
		return reflect.Value{}
	}
	return held[0]
}
