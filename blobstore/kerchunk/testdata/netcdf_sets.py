"""Judges copies of reference sets by the NetCDF files behind them.

netcdf_sets.py make FOLDER SEED   writes NetCDF files and kerchunk's sets of them, and prints the sets' names
netcdf_sets.py check FOLDER       compares each SET.v2 and SET.v3 with netCDF4, and with xarray over fsspec
"""

import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import kerchunk.hdf
import netCDF4
import numpy as np
import pandas as pd
import ujson
import xarray as xr
import zarr
from fsspec.implementations.reference import ReferenceFileSystem
from kerchunk.combine import MultiZarrToZarr
from kerchunk.df import refs_to_dataframe
from kerchunk.netCDF3 import NetCDF3ToZarr
from kerchunk.utils import consolidate, inline_array, subchunk

# The files whose records each set holds, in order.
SETS = {
    "classic.json": ["classic.nc"],
    "classic_split.json": ["classic.nc"],
    "classic.parq": ["classic.nc"],
    "hdf.json": ["hdf0.nc"],
    "hdf_inline.json": ["hdf0.nc"],
    "combined.json": ["hdf0.nc", "hdf1.nc"],
    "combined.parq": ["hdf0.nc", "hdf1.nc"],
}
STEPS = 5


def write_netcdf(name: str, rng: np.random.Generator, first_step: int) -> None:
    hdf = name.startswith("hdf")
    with netCDF4.Dataset(name, "w", format="NETCDF4" if hdf else "NETCDF3_64BIT_OFFSET") as nc:
        nc.title = "Größe"
        for dimension, size in ("time", None), ("lat", 6), ("lon", 7):
            nc.createDimension(dimension, size)

        def add(group: Any, name: str, kind: str, dims: tuple[str, ...], values: Any, **options: Any) -> Any:
            variable = group.createVariable(name, kind, dims, **options)
            variable.set_auto_maskandscale(False)
            variable[:] = values
            return variable

        def stored(**options: Any) -> dict[str, Any]:
            return {"chunksizes": (1, 4, 4), **options} if hdf else {}

        cube, shape = ("time", "lat", "lon"), (STEPS, 6, 7)
        add(nc, "time", "f8", ("time",), first_step + np.arange(STEPS)).units = "days since 2001-02-27"
        add(nc, "lat", "f4", ("lat",), np.linspace(50, -50, 6)).units = "degrees_north"
        add(nc, "lon", "f4", ("lon",), np.arange(7) * 50).units = "degrees_east"
        add(nc, "height", "f8", ("lat", "lon"), rng.normal(size=shape[1:]))
        masked = np.where(rng.random(shape) < 0.2, np.float32(-1e34), rng.normal(size=shape))
        add(nc, "masked", "f4", cube, masked, fill_value=-1e34, **stored(zlib=True, shuffle=True))
        add(nc, "nan", "f8", cube, rng.normal(size=shape), fill_value=np.nan, **stored(zlib=True, shuffle=False))
        packed = add(nc, "packed", "i2", cube, rng.integers(-9, 9, shape), fill_value=-9, **stored(zlib=True))
        packed.scale_factor, packed.add_offset = 0.25, 273.0
        add(nc, "counts", "i4", cube, rng.integers(0, 4, shape), **stored())
        if hdf:
            add(nc, "big", ">u2", cube, rng.integers(0, 999, shape), endian="big", **stored(zlib=True))
            add(nc, "scalar", "f8", (), 2.5)
            part = nc.createVariable("part", "f4", cube, fill_value=-1, **stored(zlib=True))
            part[STEPS - 1] = rng.random(shape[1:])
            add(nc.createGroup("inner"), "depth", "i8", ("lon",), rng.integers(-(2**60), 2**60, 7))


def make(seed: int) -> None:
    gc.disable()  # A collection on zarr's thread would wait for the lock that h5py holds while kerchunk scans.
    rng = np.random.default_rng(seed)
    for name, first_step in ("classic.nc", 0), ("hdf0.nc", 0), ("hdf1.nc", STEPS):
        write_netcdf(name, rng, first_step)
    # kerchunk takes _FillValue for a scalar, which NumPy no longer allows of an array of one.
    encode = kerchunk.hdf.encode_fill_value
    kerchunk.hdf.encode_fill_value = lambda v, *rest: encode(np.ravel(v)[0], *rest)
    pd.set_option("future.infer_string", False)  # fastparquet cannot write the strings of pandas 3.

    def scan(name: str, threshold: int = 0) -> Any:
        return kerchunk.hdf.SingleHdf5ToZarr(name, inline_threshold=threshold, error="raise").translate()

    classic = NetCDF3ToZarr("classic.nc", inline_threshold=0).translate()
    parts = [scan("hdf0.nc"), scan("hdf1.nc")]
    for part in parts:
        part["refs"] = {key: value for key, value in part["refs"].items() if not key.startswith("inner/")}
    same = ["lat", "lon", "height", "scalar"]
    combined = MultiZarrToZarr(parts, concat_dims=["time"], identical_dims=same, inline_threshold=0).translate()
    sets = {
        "classic": classic,
        "classic_split": consolidate(subchunk(dict(classic["refs"]), "height", 3)),
        "hdf": scan("hdf0.nc"),
        "hdf_inline": consolidate(inline_array(scan("hdf0.nc", 40), 100)),
        "combined": combined,
    }
    for name, refs in sets.items():
        text = ujson.dumps(refs).replace(ujson.dumps(os.getcwd() + "/")[1:-1], "")
        Path(name + ".json").write_text(text.replace(r"file:\/\/", ""))
        if name + ".parq" in SETS:
            refs_to_dataframe(name + ".json", name + ".parq", record_size=8)
    print("\n".join(SETS))


def check_values(copy: str, files: list[str]) -> None:
    sources = [netCDF4.Dataset(file) for file in files]
    for source in sources:
        source.set_auto_maskandscale(False)
    names = list(sources[0].variables) + (["inner/depth"] if files == ["hdf0.nc"] else [])
    for name in names:
        parts = [source[name][...] for source in sources]
        want = np.concatenate(parts) if "time" in sources[0][name].dimensions else parts[0]
        np.testing.assert_array_equal(zarr.open_array(copy, path=name)[...], want, err_msg=f"{copy}/{name}")


def check() -> None:
    for name, files in SETS.items():
        fs = ReferenceFileSystem(name, remote_protocol="file", asynchronous=True, skip_instance_cache=True)
        store = zarr.storage.FsspecStore(fs, read_only=True, path="")
        want = xr.open_zarr(store, consolidated=False, zarr_format=2, chunks=None).load()
        assert len(want.data_vars) >= 5, name
        for copy in name + ".v2", name + ".v3":
            check_values(copy, files)
            xr.testing.assert_identical(xr.open_zarr(copy, consolidated=False, chunks=None), want)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.chdir(sys.argv[2])  # fsspec resolves relative references from the working directory.
    if sys.argv[1] == "make":
        make(int(sys.argv[3]))
    else:
        check()
