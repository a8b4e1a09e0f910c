"""Writes labelled data into a folder, and prints what xarray reads from it for some command lines."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import iris_sample_data
import numpy as np
import pandas as pd
import xarray as xr

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
rng = np.random.default_rng(18)
cases: list[dict[str, Any]] = []


def weather(calendar: str) -> xr.Dataset:
    dims, shape = ("time", "lat", "lon"), (12, 5, 8)
    time = xr.date_range("2024-02-25", periods=12, freq="18h", calendar=calendar, use_cftime=calendar != "standard")

    def holed(values: Any) -> Any:
        return np.where(rng.random(shape) < 0.2, np.nan, values)

    ds = xr.Dataset(
        {
            "t2m": (dims, holed(rng.uniform(250, 300, shape)), {"units": "K"}),
            "wind": (dims, holed(rng.normal(size=shape)).astype("f4")),
            "flags": (dims, holed(rng.integers(0, 100, shape))),
            "counts": (dims, holed(rng.integers(0, 10**8, shape))),
            "ids": (dims, rng.integers(2**60, 2**62, shape)),
            "wet": (dims, rng.random(shape) < 0.5),
            "lag": ("time", pd.to_timedelta(rng.integers(-99, 99, 12), "h").as_unit("ns")),
            "peak": (("lon", "lat"), rng.choice(np.array(time), (8, 5))),
            "members": (("member", "lat"), rng.normal(size=(3, 5))),
            "code": (("lat", "letter"), np.array([b"ab", b"c", b"", b"defg", b"x,y"]).view("S1").reshape(5, 4)),
        },
        coords={
            "time": time,
            "lat": np.array([60.1, 52, 41.5, 10, -35], "f4"),
            "lon": np.arange(0, 360, 45.0),
            "height": 2.0,
            "area": (("lon", "lat"), rng.uniform(1, 2, (8, 5))),
            "zone": ("lat", ["Oslo", 'say "hi"', "a,b", "Tromsø", "two\nlines"]),
        },
    )
    ds.t2m.encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -32768, "chunks": (5, 2, 3)}
    ds.wind.encoding = {"_FillValue": -999.0}
    ds["flags"].encoding = {"dtype": "i1", "_FillValue": -1}
    ds.counts.encoding = {"dtype": "i4", "_FillValue": -1}
    return ds


def spell(value: Any) -> str:
    """Gives a value in a form that the test brings the command's text to as well."""
    if isinstance(value, np.timedelta64):
        return f"{value.astype('m8[ns]').astype('i8')}ns"
    if isinstance(value, np.datetime64):
        return "NaT" if np.isnat(value) else str(pd.Timestamp(value).isoformat())
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if isinstance(value, bytes):
        return value.decode()
    return str(value).lower() if isinstance(value, np.bool_) else str(value)


def case(store: Path, part: xr.DataArray, *args: str) -> None:
    part = part.load()
    columns = {str(name): part[name].variable.set_dims(dict(part.sizes)) for name in {*part.dims, *part.coords}}
    columns[str(part.name)] = part.variable
    values = part.values.ravel()
    stats = {}
    if values.dtype.kind == "f":
        stats = {"min": np.nanmin(values), "max": np.nanmax(values), "nan_count": np.isnan(values).sum()}
        stats |= {"mean": np.nanmean(values, dtype="f8"), "std": np.nanstd(values.astype("f8"))}
    elif values.dtype.kind != "S":
        stats = {"min": values.min(), "max": values.max()}
    cases.append(
        {
            "url": str(store / str(part.name)),
            "name": part.name,
            "args": args,
            "shape": part.shape,
            "type": str(part.dtype),
            "columns": {name: [spell(v) for v in c.transpose(*part.dims).values.ravel()] for name, c in columns.items()},
            "stats": {name: spell(v) for name, v in stats.items()},
        }
    )


for version, calendar, consolidated in [(2, "standard", True), (3, "standard", False), (2, "noleap", False), (3, "360_day", True)]:
    store = folder / f"{calendar}-{version}.zarr"
    weather(calendar).to_zarr(store, zarr_format=version, consolidated=consolidated)
    ds = xr.open_zarr(store, consolidated=consolidated, chunks=None)
    for name in ds.data_vars:
        case(store, ds[name])
    t2m = ds.t2m
    case(store, t2m.sel(lat=51.5, lon=50, method="nearest"), "--sel", "lat=51.5", "--sel", "lon=50")
    case(store, t2m.sel(time="2024-02", lat=slice(55, 0)), "--sel", "time=2024-02", "--sel", "lat=0..55")
    case(store, t2m.sel(lon=[270, 315, 0, 45]).isel(time=-1), "--sel", "lon=-100..50", "--select=-1")
    case(store, t2m.sel(time=slice("2024-02-28", "2024-03-02"), lon=[90, 0]), "--sel", "time=2024-02-28..2024-03-02", "--sel", "lon=90,0")
    case(store, t2m.isel(lat=3, lon=slice(None, None, -3)), "--sel", "zone=Tromsø", "--select", "..., ::-3")
    case(store, ds.ids.isel(time=0, lat=1, lon=2), "--select", "0,1,2")
    case(store, ds.code.isel(lat=[0, 1]), "--sel", "lat=50..")

store = folder / "north_america.zarr"
xr.open_dataset(Path(iris_sample_data.path) / "A1B_north_america.nc").to_zarr(store)
air = xr.open_zarr(store, chunks=None, decode_timedelta=False).air_temperature
case(store, air.sel(latitude=40, longitude=260, method="nearest"), "--sel", "latitude=40", "--sel", "longitude=-100")

json.dump(cases, sys.stdout)
