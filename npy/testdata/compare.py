"""Check that NumPy and zarr-python see the values of each original in what gozarr made of it.

usage: python compare.py MADE

For each MADE/NAME.npy, printed by cat, there is a NAME.npy in this folder, and a
MADE/NAME.zarr that was imported from it. Prints how many of each were compared.
"""

import sys
from pathlib import Path

import numpy as np
import zarr
from generate import HERE, packed


def main() -> None:
    made = Path(sys.argv[1])
    files = stores = 0
    for path in sorted(made.glob("*.npy")):
        want, got = np.load(HERE / path.name), np.load(path)
        plain = packed(want.dtype)
        assert got.dtype == plain, (path.name, got.dtype, plain)
        assert got.shape == want.shape and got.tobytes() == want.astype(plain).tobytes(), path.name
        files += 1
        if not want.dtype.names and want.dtype.kind != "V":
            stored = np.asarray(zarr.open_array(path.with_suffix(".zarr"), mode="r")[...])
            np.testing.assert_array_equal(stored, want, err_msg=path.name)
            stores += 1
    print(files, stores)


if __name__ == "__main__":
    main()
