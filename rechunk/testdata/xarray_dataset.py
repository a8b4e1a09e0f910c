"""Writes an xarray dataset in Zarr v2, or compares copies with it."""

import sys

import numpy as np
import xarray as xr


def write(path: str) -> None:
    random = np.random.default_rng(1)
    dims = ("time", "lat", "lon")

    def field(scale: float) -> np.ndarray:
        values = np.round(random.normal(size=(12, 7, 9)) * scale)
        values[random.random(values.shape) < 0.2] = np.nan
        values[3] = np.nan
        values[4] = 0
        return values

    dataset = xr.Dataset(
        {
            "temperature": (dims, field(10).astype("f4"), {"units": "K"}),
            "pressure": (dims, field(100)),
            "packed": (dims, field(50)),
            "count": (dims, random.integers(0, 3, (12, 7, 9))),
            "land": (("lat", "lon"), random.random((7, 9)) < 0.5),
            "name": ("lat", np.array(["", *"abcde", "été"], dtype=object)),
            "height": ((), 2.0),
        },
        coords={
            "time": np.arange("2020-01-01", "2020-01-13", dtype="M8[D]"),
            "lat": np.arange(7.0),
            "lon": np.arange(9),
        },
        attrs={"title": "weather", "version": 2.0},
    )
    chunks = {"chunks": (1, 7, 9)}
    dataset.to_zarr(
        path,
        zarr_format=2,
        consolidated=True,
        encoding={
            "temperature": chunks,
            "pressure": {**chunks, "_FillValue": -9999.0},
            "packed": {**chunks, "dtype": "i2", "scale_factor": 2.0, "_FillValue": -1},
        },
    )


def compare(original: str, copies: list[str]) -> None:
    want = xr.open_zarr(original, chunks=None).load()
    for name in ("temperature", "pressure", "packed"):
        assert want[name].isnull().any() and (want[name] == 0).any()
    compared = 0
    for path in copies:
        for consolidated in (True, False):
            got = xr.open_zarr(path, chunks=None, consolidated=consolidated).load()
            xr.testing.assert_identical(got, want)
            compared += 1
    print(compared, "identical")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2])
    else:
        compare(sys.argv[2], sys.argv[3:])
