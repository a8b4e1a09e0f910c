package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

func (d *driver) List(ctx context.Context, opts blobstore.ListOptions) (page []blobstore.Entry, next string, err error) {
	// A key may hold characters that XML cannot.
	input := &s3.ListObjectsV2Input{Bucket: &d.bucket, Prefix: d.name(opts.Prefix), EncodingType: types.EncodingTypeUrl}
	if opts.Shallow {
		input.Delimiter = aws.String("/")
	}
	if opts.Token != "" {
		input.ContinuationToken = &opts.Token
	}
	var out *s3.ListObjectsV2Output
	err = d.call(ctx, func(c *client) (err error) {
		out, err = c.ListObjectsV2(ctx, input)
		return err
	})
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok && parse(err).status/100 == 2 && isAboutCharacter(syntax) {
		return nil, "", fmt.Errorf("a key holds a character that XML cannot, and the server ignores encoding-type=url: %w", syntax)
	}
	if err != nil {
		return nil, "", d.explain(err)
	}
	key := func(listed *string) string {
		name := aws.ToString(listed)
		if out.EncodingType == types.EncodingTypeUrl { // A server that ignores the parameter does not repeat it.
			name = decodeName(name)
		}
		return strings.TrimPrefix(name, d.prefix)
	}
	for _, o := range out.Contents {
		page = append(page, blobstore.Entry{Key: key(o.Key), Size: aws.ToInt64(o.Size)})
	}
	for _, p := range out.CommonPrefixes {
		page = append(page, blobstore.Entry{Key: key(p.Prefix), Dir: true})
	}
	// The SDK takes an empty or foreign body for an empty listing.
	if out.IsTruncated == nil && out.Name == nil {
		return nil, "", &wire.Transient{Err: errors.New("the response is not a listing")}
	}
	if !aws.ToBool(out.IsTruncated) {
		return page, "", nil
	}
	if next = aws.ToString(out.NextContinuationToken); next == "" {
		return nil, "", fmt.Errorf("%w: the server cut the listing short and gave no token to go on with", gozarr.ErrUnsupported)
	}
	return page, next, nil
}

func isAboutCharacter(err *xml.SyntaxError) bool {
	return strings.HasPrefix(err.Msg, "illegal character code") || err.Msg == "invalid UTF-8"
}

// decodeName undoes encoding-type=url, in which a space is a plus. It keeps a name that no encoder
// can have made, since old versions of Ceph encode keys but not folders.
func decodeName(listed string) string {
	name, err := url.QueryUnescape(listed)
	if err != nil || strings.Contains(listed, " ") {
		return listed
	}
	return name
}
