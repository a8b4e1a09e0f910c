package wording

// A Remedy is the part of an error's text that names a Go function or field with which the caller
// can get past the error. Errors take such names only from here, as in
//
//	fmt.Errorf("%w: the limit is %d%s", gozarr.ErrTooLarge, limit, wording.RaiseChunkLimit)
//
// so that the command can put its flag in their place, however the error was wrapped or
// redacted on its way. A remedy for which there may be no flag is a whole clause with its
// punctuation, so that the text reads well without it. The commands' words are in
// cmd/gozarr/internal/render/remedies.go and, for those that a copy can meet, in beam/cmd/gozarr-beam.
type Remedy string

// Remedies in reading and writing arrays.
const (
	RaiseChunkLimit  Remedy = " (array.WithMaxChunkBytes raises it)"
	RaiseResultLimit Remedy = ", iterate, or raise it with array.WithMaxResultBytes"
)

// Remedies in opening and using stores.
const (
	SingleWriter         Remedy = "blobstore.WithSingleWriter or ?single_writer=true"
	ForbiddenAsMissing   Remedy = "; to read 403 as missing, use blobstore.WithForbiddenAsMissing"
	S3ForbiddenAsMissing Remedy = "; to read 403 as missing, use ?forbidden_as_missing=true or blobstore.WithForbiddenAsMissing"
	AllowRefs            Remedy = "blobstore.WithAllowedRefs and the prefix"
	S3Credentials        Remedy = " or s3.WithCredentials"
	GCSCredentials       Remedy = " or gcs.WithCredentials"
)

// Remedies in copying and importing.
const (
	CopyMemory      Remedy = "rechunk.Spec.MaxMemory"
	CopyCompression Remedy = "rechunk.Spec.Compression"
	CopyVariables   Remedy = "rechunk.Spec.Variables"
	CopyFor         Remedy = "rechunk.Spec.For"
	OverwriteCopy   Remedy = "rechunk.WithOverwrite"
	OverwriteImport Remedy = "npy.WithOverwrite"
)

// AbandonAppend is the remedy for an append that another, unfinished one is in the way of.
const AbandonAppend Remedy = "cf.AbandonAppend"

// Remedies in datasets.
const (
	ChooseArrays       Remedy = "dataset.WithArrays"
	AllowLinks         Remedy = "dataset.WithLocations"
	RegisterTransform  Remedy = " (see dataset.WithRegistry)"
	RaiseLinkLimit     Remedy = " (raise it with dataset.Location.MaxBytes)"
	ConsolidateDataset Remedy = "use dataset.Consolidate"
)
