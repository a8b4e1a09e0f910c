package wire

import (
	"fmt"
	"strconv"
	"strings"
)

// RangeHeader returns the Range header for length bytes at offset, or for the last length
// bytes if offset is negative.
func RangeHeader(offset, length int64) string {
	if offset < 0 {
		return "bytes=-" + strconv.FormatInt(length, 10)
	}
	return "bytes=" + strconv.FormatInt(offset, 10) + "-" + strconv.FormatInt(offset+length-1, 10)
}

// Extent returns where a response's body starts in its object, and that object's size or -1.
// A response without a Content-Range holds the whole object. contentLength may be -1.
func Extent(contentRange string, contentLength int64) (offset, size int64, err error) {
	if contentRange == "" {
		return 0, contentLength, nil
	}
	span, isBytes := strings.CutPrefix(contentRange, "bytes ")
	span, total, _ := strings.Cut(span, "/")
	from, to, _ := strings.Cut(span, "-")
	first, last := count(from), count(to)
	size = count(total)
	if size == 0 && contentLength < 0 || size >= 0 && contentLength == 0 {
		return size, size, nil // A range at the very end has no valid form, so servers improvise.
	}
	if !isBytes || first < 0 || last < first || total != "*" && size <= last || contentLength >= 0 && contentLength-1 != last-first {
		return 0, 0, fmt.Errorf("the response's Content-Range %q is invalid, or does not fit its length of %d", contentRange, contentLength)
	}
	return first, size, nil
}

// count parses decimal digits, or returns -1.
func count(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}

// Version returns an entity tag if it is strong.
func Version(etag string) string {
	if strings.HasPrefix(etag, "W/") {
		return ""
	}
	return etag
}
