package render

import (
	"strings"

	"github.com/gozarr/gozarr/internal/wording"
)

// remedies says what a user of the command can do, where a library tells a Go program what it
// can. An empty text drops advice for which there is no flag.
var remedies = map[wording.Remedy]string{
	wording.RaiseChunkLimit:      "",
	wording.RaiseResultLimit:     "",
	wording.SingleWriter:         "?single_writer=true",
	wording.ForbiddenAsMissing:   "",
	wording.S3ForbiddenAsMissing: "; to read 403 as missing, use ?forbidden_as_missing=true",
	wording.S3Credentials:        "",
	wording.GCSCredentials:       "",
	wording.CopyMemory:           "--max-memory",
	wording.CopyCompression:      "--codec",
	wording.OverwriteCopy:        "--overwrite",
	wording.OverwriteImport:      "--overwrite",
	wording.ChooseArrays:         "--arrays",
	wording.AllowLinks:           "--allow-links",
	wording.RegisterTransform:    "",
	wording.RaiseLinkLimit:       "",
	wording.ConsolidateDataset:   "run the command again",
}

// Reword returns the text of a library's error with the command's flags in place of Go names.
func Reword(message string) string {
	for remedy, replacement := range remedies {
		message = strings.ReplaceAll(message, string(remedy), replacement)
	}
	return message
}
