"""Check datasets with zarr-python and xarray, or write a plain group.

usage: peer.py check FOLDER...   prints the rows of each one's train split
       peer.py write FOLDER FORMAT
"""

import sys
from typing import Any

import numpy as np
import xarray as xr
import zarr


def image(n: int) -> Any:
    return (n * np.arange(6)).astype("uint8").reshape(2, 3)


def caption(n: int) -> str:
    return "é" * (n % 3) + str(n)


def check_split(columns: Any, first: int, rows: int) -> None:
    """Compare arrays, by their paths in a split, with the model in fixture_test.go."""
    paths = ("image", "label", "caption", "_id", "_count", "boxes/start", "boxes/shape")
    read = {path: np.asarray(columns[path][...]) for path in paths}
    values = np.asarray(columns["boxes/values"][...])
    assert {len(array) for array in read.values()} == {rows}
    assert len(set(read["_id"])) == rows
    for row, n in enumerate(range(first, first + rows)):
        assert (read["label"][row], read["caption"][row], read["_count"][row]) == (n, caption(n), n % 4)
        np.testing.assert_array_equal(read["image"][row], image(n), strict=True)
        start, shape = read["boxes/start"][row], read["boxes/shape"][row]
        boxes = values[start : start + shape.prod()].reshape(shape)
        assert boxes.tolist() == [[n, i, 0.5, -1] for i in range(n % 4)]


def check(folder: str) -> None:
    root: Any = zarr.open_group(folder, mode="r")
    tree = xr.open_datatree(folder, engine="zarr", chunks=None)
    splits = root.attrs["gozarr_dataset"]["splits"]
    for split, first in zip(splits, (0, 1000), strict=True):
        name, rows = split["name"], split["rows"]
        check_split(root[name], first, rows)
        check_split(tree[name], first, rows)
        assert xr.open_zarr(folder, group=name, chunks=None).sizes["row"] == rows
    print(splits[0]["rows"])


def write(folder: str, zarr_format: Any) -> None:
    root = zarr.open_group(folder, mode="w", zarr_format=zarr_format)
    root.create_array("image", data=np.stack([image(n) for n in range(11)]), chunks=(4, 1, 2))
    root.create_array("label", data=np.arange(11, dtype="int64"), chunks=(1,))
    captions = root.create_array("caption", shape=(11,), dtype=str, chunks=(5,))
    captions[:] = np.array([caption(n) for n in range(11)], dtype=object)


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2], int(sys.argv[3]))
    else:
        for path in sys.argv[2:]:
            check(path)
