// Package npy moves values between arrays and NumPy's .npy files, in bounded memory.
//
// [Open] a file, and then [Import] it as a new array, [Append] it to an array or [Write] it into
// a selection. Each chunk or shard is written once, unless the selection has an index list.
// [Export] writes a selection as a file.
//
// Files of versions 1 to 3 are read, in either byte order and in C or Fortran order. Pickled
// objects and .npz archives are refused.
package npy
