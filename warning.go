package gozarr

// A Warning tells of something that an operation left out, or whose meaning to other programs it
// could not keep. The operation still succeeds.
type Warning struct {
	Kind WarningKind `json:"kind"`
	// Path is the node or the object concerned, relative to the root of the store. It is empty
	// for the root itself.
	Path string `json:"path"`
	// Message says what happened, and what to do about it. Its text may change between releases.
	Message string `json:"message"`
}

// String returns the path, if there is one, and the message.
func (w Warning) String() string {
	if w.Path == "" {
		return w.Message
	}
	return w.Path + ": " + w.Message
}

// A WarningKind is the class of a [Warning]. Later releases may add more.
type WarningKind string

const (
	// WarnMeaningChanged reports that some reader will take the result to mean something other
	// than the source, as when a mask or a nodata value appears or vanishes.
	WarnMeaningChanged WarningKind = "meaning-changed"
	// WarnLeftOut reports something in the source that is not in the result.
	WarnLeftOut WarningKind = "left-out"
	// WarnCodecsChanged reports values that are all kept, but under codecs or settings that were
	// neither the source's nor asked for.
	WarnCodecsChanged WarningKind = "codecs-changed"
	// WarnIncompatible reports a result that is valid Zarr, but that a common reader refuses.
	WarnIncompatible WarningKind = "incompatible"
	// WarnAbsent reports chunks that read as the fill value because a reference set or a manifest does
	// not say where they are, and does not show whether they were never written or that record was lost.
	WarnAbsent WarningKind = "absent"
	// WarnStale reports a group above a node whose consolidated metadata does not show a change
	// to it, and needs consolidating again.
	WarnStale WarningKind = "stale"
)
