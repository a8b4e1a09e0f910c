package ziparchive

import (
	"fmt"

	"github.com/gozarr/gozarr"
)

// unreadMethods names the other compression methods in section 4.4.5 of PKWARE's APPNOTE.
var unreadMethods = map[uint16]string{
	1: "Shrink", 2: "Reduce", 3: "Reduce", 4: "Reduce", 5: "Reduce", 6: "Implode",
	9: "Deflate64", 10: "PKWARE DCL Implode", 14: "LZMA", 16: "IBM CMPSC", 18: "IBM TERSE", 19: "IBM LZ77",
	20: "zstd, under its withdrawn number", 94: "MP3", 95: "XZ", 96: "JPEG", 97: "WavPack", 98: "PPMd",
}

func unsupportedMethod(method uint16) error {
	name := fmt.Sprint("method ", method)
	if known, ok := unreadMethods[method]; ok {
		name = known + " (" + name + ")"
	}
	return fmt.Errorf("%w: the zip member is compressed with %s; unpack the archive, for example with 7-Zip, and open the folder", gozarr.ErrUnsupported, name)
}
