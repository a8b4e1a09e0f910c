// Package dataset keeps rows in Zarr. A dataset is a group of named splits, whose
// columns are arrays that share their first axis.
//
// [Create] and [OpenWriter] give a [Writer], with which [Append] and [Update] change all
// columns at once or not at all. [Open] gives a [Dataset] pinned at one version, from
// which [Dataset.Select] picks a [View] of rows and columns. A view is read as maps, as
// structs through a [Reader], or as shuffled batches through a [Loader].
//
// # Rows
//
// A row is a [Row], or a struct whose `zarr:"name"` tags name columns. Fields without a
// tag are ignored. With T a Go type of the column's data type, a field is one of:
//
//	T                 a column of scalars
//	[3][4]T           a column of that fixed shape
//	[]T               the elements in C order, if at most one axis is ragged
//	[][4]T            a column whose later axes have those lengths
//	array.Block[T]    any column, with the sample's shape
//	dtype.Buffer      any column, untyped
//	Link              a column of links, without opening them
//
// Columns of a struct or vlen-array data type need the untyped forms. A field tagged
// `zarr:"name,computed"` is neither read nor stored. A transform fills it in,
// and a batch takes it by that name.
//
// # Batches
//
// A batch is a [Batch], or a struct with such tags whose fields are:
//
//	[]F               one entry per row, for any row field F above
//	[]T               a fixed-shape column, all its elements in C order
//	array.Block[T]    a fixed-shape column, with the rows as the first axis
//	Padded[T]         a ragged column, padded with zeros
//	Packed[T]         a ragged column, end to end
//	Stack             any column, untyped
package dataset
