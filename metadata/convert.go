package metadata

import (
	"fmt"

	"github.com/gozarr/gozarr/dtype"
)

// ToFormat returns metadata in the given Zarr version for the very same chunks
// under the same keys. If there is none, as for a sharded array in v2, the error
// wraps [gozarr.ErrUnsupported] and names the obstacle. The fill value, attributes
// and dimension names change as [ArraySpec.ToFormat] describes.
func (m *Array) ToFormat(format int) (*Array, error) {
	format, err := chosenFormat(format)
	if err != nil {
		return nil, err
	}
	if format == m.format {
		return m, nil
	}
	converted, err := m.toOtherFormat(format)
	if err != nil {
		return nil, fmt.Errorf("convert to Zarr v%d: %w", format, invalid(err))
	}
	return converted, nil
}

func (m *Array) toOtherFormat(format int) (*Array, error) {
	s, err := m.Spec().ToFormat(format)
	if err != nil {
		return nil, err
	}
	if s.Codecs, err = m.Spec().translatedCodecs(); err != nil {
		return nil, err
	}
	s.KeyEncoding = m.keys
	return NewArray(s)
}

// ToFormat returns the spec of an array in the given Zarr version, for a copy whose
// chunks are written anew. The key encoding becomes that version's default. The
// codecs are translated, or are nil if they cannot be.
//
// An absent chunk reads as the same value as before. An array with dimension names
// also keeps its meaning to xarray, which takes a v2 fill value for the mark of
// missing data and looks for that in the attribute _FillValue in v3:
//
//   - To v3, _ARRAY_DIMENSIONS becomes the dimension names. A fill value that is not
//     null is repeated in _FillValue if it is a number, and in missing_value if it is
//     text. It replaces a _FillValue that differs, which xarray ignored. netCDF's own
//     attributes move to a field that readers pass over.
//   - To v2, a _FillValue that equals the fill value is dropped. Otherwise a fill
//     value of zero, or NaT for a time, becomes null, which masks nothing. Any other
//     stays, and xarray will mask it; _FillValue then becomes missing_value.
//
// Package rechunk avoids that last mask by storing every chunk. It and group.Migrate
// warn of each meaning that is not kept.
func (s ArraySpec) ToFormat(format int) (_ ArraySpec, err error) {
	if s.Format, err = chosenFormat(s.Format); err != nil {
		return s, err
	}
	if format, err = chosenFormat(format); err != nil || format == s.Format {
		return s, err
	}
	if err := s.check(); err != nil {
		return s, invalid(err)
	}
	s.Codecs, _ = s.translatedCodecs()
	s.Format, s.KeyEncoding = format, KeyEncoding{}
	if format == 2 {
		return s.withV2Marks(), nil
	}
	s.ByteOrder = dtype.LittleEndian
	return s.withV3Marks(), nil
}

// translatedCodecs returns the chain for the format that s is not in.
func (s ArraySpec) translatedCodecs() ([]Codec, error) {
	chain, err := importChain(s.Codecs)
	if err != nil || len(chain) == 0 {
		return nil, err
	}
	layout, err := s.toV2Layout(chain)
	if err == nil {
		err = s.translateImagecodecs(layout)
	}
	if err != nil {
		return nil, err
	}
	if s.Format == 2 {
		chain, err = layout.v3Chain(s.Type, len(s.Shape))
		return exportChain(chain), err
	}
	if layout.unknown != "" {
		return nil, unsupportedf("codec %q has no known form in Zarr v2", layout.unknown)
	}
	chain, err = layout.v2Chain(s.Type, len(s.Shape))
	return exportChain(chain), err
}
