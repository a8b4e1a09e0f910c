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
	wording.ForbiddenAsMissing:   "; to read 403 as missing, use --forbidden-as-missing",
	wording.S3ForbiddenAsMissing: "; to read 403 as missing, use --forbidden-as-missing",
	wording.CopyFor:              "the address of a branch",
	wording.AllowRefs:            "--allow-refs",
	wording.S3Credentials:        "",
	wording.GCSCredentials:       "",
	wording.CopyMemory:           "--max-memory",
	wording.CopyCompression:      "--codec",
	wording.CopyVariables:        "--vars",
	wording.OverwriteCopy:        "--overwrite",
	wording.OverwriteImport:      "--overwrite",
	wording.AbandonAppend:        "'gozarr append --abandon DST'",
	wording.ChooseArrays:         "--arrays",
	wording.AllowLinks:           "--allow-links",
	wording.RegisterTransform:    "",
	wording.RaiseLinkLimit:       "",
	wording.ConsolidateDataset:   "run the command again",
}

// ForbiddenInDestination is the advice for a 403 from a bucket to which the flag does not apply.
const ForbiddenInDestination = "; --forbidden-as-missing does not apply to the store that this command writes, but ?forbidden_as_missing=true in its URL does"

// Reword returns the text of a library's error with the command's flags in place of Go names.
func Reword(message string) string {
	for remedy, replacement := range remedies {
		message = strings.ReplaceAll(message, string(remedy), replacement)
	}
	return message
}
