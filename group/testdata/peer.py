"""Write hierarchies for the tests of package group, and judge those that it wrote."""

import sys
import warnings
from pathlib import Path
from typing import Any, Literal

import numcodecs
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    TransposeCodec,
    ZstdCodec,
)
from zarr.codecs import numcodecs as wrapped

FORMATS: dict[str, Literal[2, 3]] = {"2": 2, "3": 3}


def write_xarray(path: str, version: str) -> None:
    """Write masked, packed and plain variables, with chunks of zeros and of gaps."""
    grid = np.array([[0.0, 0.0, 0.0], [np.nan, np.nan, np.nan], [1.5, np.nan, 4.0]])
    dataset = xr.Dataset(
        {
            "plain": (("time", "x"), grid),
            "packed": (("time", "x"), grid, {"units": "K"}),
            "sentinel": (("time", "x"), grid.astype("f4")),
            "label": ("x", np.array([0, 1, 2], "i2")),
            "crs": ((), np.int32(0)),
        },
        coords={
            "time": np.arange("2020-01-01", "2020-01-04", dtype="M8[D]").astype(
                "M8[ns]"
            ),
            "x": ["", "b", "cé"],
        },
        attrs={"version": 2.0, "id": 2**53 + 1},
    )
    encoding: dict[str, dict[str, Any]] = {
        name: {} for name in map(str, dataset.variables)
    }
    encoding["plain"] = {"chunks": (1, 3)}
    encoding["packed"] = {
        "chunks": (1, 3),
        "dtype": "i2",
        "scale_factor": 0.5,
        "_FillValue": -99,
    }
    encoding["sentinel"] = {"chunks": (1, 3), "_FillValue": -9999.0}
    if version == "3":
        for settings in encoding.values():
            settings["chunk_key_encoding"] = {"name": "v2"}
    dataset.to_zarr(
        path, zarr_format=FORMATS[version], consolidated=True, encoding=encoding
    )


def same_xarray(original: str, converted: str, version: str) -> None:
    with (
        xr.open_zarr(original) as want,
        xr.open_zarr(converted, zarr_format=FORMATS[version], consolidated=True) as got,
    ):
        xr.testing.assert_identical(got, want)
        assert got.dtypes == want.dtypes, got.dtypes


def check_ours(path: str, version: str) -> None:
    with xr.open_zarr(path, zarr_format=FORMATS[version], consolidated=True) as dataset:
        assert dataset.t.dims == ("y", "x"), dataset.t.dims
        np.testing.assert_array_equal(dataset.t, [[0, 2, np.nan], [6, 8, 10]])
        np.testing.assert_array_equal(dataset.x, [0, 1, 2])
        assert isinstance(dataset.t.encoding["scale_factor"], float)
        assert np.isnan(dataset.attrs["gap"])
    root = zarr.open_group(path, mode="r", use_consolidated=True)
    assert sorted(name for name, _ in root.members(max_depth=None)) == [
        "a",
        "a/b",
        "a/b/c",
        "a/d",
        "e",
        "e/f",
        "t",
        "x",
    ]


def v2_layouts() -> list[dict[str, Any]]:
    return [
        {"dtype": ">i4", "order": "F", "compressors": numcodecs.Blosc("zstd", 3, -1)},
        {"dtype": "u1", "compressors": numcodecs.Blosc("lz4", 5, -1), "fill_value": 7},
        {"dtype": "f8", "compressors": numcodecs.GZip(-1), "fill_value": float("nan")},
        {"dtype": "c8", "compressors": numcodecs.Zstd(100, checksum=True)},
        {
            "dtype": "i2",
            "order": "F",
            "filters": [numcodecs.Delta("<i2", "<i4"), numcodecs.Shuffle(4)],
            "compressors": numcodecs.Zlib(1),
        },
        {
            "dtype": "f8",
            "filters": [
                numcodecs.FixedScaleOffset(1, 10, "<f8", "<i2"),
                numcodecs.Delta("<i2"),
            ],
            "compressors": numcodecs.LZ4(),
        },
        {
            "dtype": "f4",
            "filters": [numcodecs.Quantize(2, "<f4"), numcodecs.CRC32C()],
            "compressors": numcodecs.BZ2(1),
        },
        {
            "dtype": "f8",
            "filters": [numcodecs.AsType("<f4", "<f8")],
            "compressors": numcodecs.Blosc(),
        },
        {"dtype": "f4", "filters": [numcodecs.BitRound(8)]},
        {"dtype": "?", "filters": [numcodecs.PackBits()]},
        {"dtype": ">U2", "fill_value": "é"},
        {"dtype": "S2", "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"dtype": "M8[s]"},
        {"dtype": str, "order": "F", "fill_value": "?"},
    ]


def v3_layouts() -> list[dict[str, Any]]:
    layouts: list[dict[str, Any]] = [
        {
            "dtype": "i4",
            "filters": [TransposeCodec(order=(1, 0))],
            "serializer": BytesCodec(endian="big"),
            "fill_value": 7,
        },
        {
            "dtype": "f4",
            "compressors": [
                BloscCodec(cname="lz4", shuffle="bitshuffle"),
                Crc32cCodec(),
            ],
            "fill_value": float("nan"),
        },
        {"dtype": "u2", "compressors": [GzipCodec(level=2), ZstdCodec(checksum=True)]},
        {
            "dtype": "i8",
            "filters": [wrapped.Delta(dtype="<i8")],
            "compressors": [wrapped.Shuffle(), wrapped.Zlib()],
        },
        {"dtype": str, "fill_value": "?"},
    ]
    return [{**layout, "chunk_key_encoding": {"name": "v2"}} for layout in layouts]


def write_arrays(path: str, version: str) -> None:
    """Write an array for each layout, with its last chunks left absent."""
    root = zarr.create_group(path, zarr_format=FORMATS[version])
    values = np.arange(20).reshape(4, 5) % 11
    for i, layout in enumerate(v2_layouts() if version == "2" else v3_layouts()):
        array = root.create_array(str(i), shape=(6, 5), chunks=(2, 3), **layout)
        array[:4] = values.astype(layout["dtype"])
    zarr.consolidate_metadata(path)


def same_arrays(original: str, converted: str, version: str) -> None:
    arrays = dict(zarr.open_group(original, mode="r").arrays())
    assert len(arrays) == len(v2_layouts() if version == "3" else v3_layouts())
    for name, want in arrays.items():
        got = zarr.open_array(
            Path(converted, name), mode="r", zarr_format=FORMATS[version]
        )
        np.testing.assert_array_equal(got[...], want[...], err_msg=name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](*sys.argv[2:])
