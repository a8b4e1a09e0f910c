package s3

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// checksumCRC32 returns the value of the header x-amz-checksum-crc32. Left to compute it, the SDK
// would send it after the body, in aws-chunked framing, which some servers store as part of the object.
func checksumCRC32(data []byte) *string {
	return new(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))))
}

// isDirectoryBucket reports whether a name is that of an S3 Express bucket, or of an access
// point to one. These refuse Content-MD5, and take CRC-32.
var isDirectoryBucket = regexp.MustCompile(`-{2}xa?-s3$`).MatchString

// withContentMD5 sends the one checksum that every other server knows.
func withContentMD5(bucket string) func(*s3.Options) {
	return func(o *s3.Options) {
		if !isDirectoryBucket(bucket) {
			o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
		}
	}
}
