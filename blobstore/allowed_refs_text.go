package blobstore

import "github.com/gozarr/gozarr/internal/node/guard"

// SplitAllowedRefs takes "PREFIX" or "PREFIX=URL" apart for [WithAllowedRefs], as the commands do
// with their flag. Either part may itself hold "=", as "s3://bucket/year=2024/" does.
func SplitAllowedRefs(text string) (prefix, url string) { return guard.SplitMapping(text) }
