"""Writes weather.zarr, the small dataset of made-up values that the example serves."""

from pathlib import Path

import numpy as np
import xarray as xr

day, row, column = np.ogrid[:90, :5, :8]
t2m = 270 + day / 10 + 2 * row + column / 4
t2m[32] = np.nan
weather = xr.Dataset(
    {"t2m": (("time", "lat", "lon"), t2m, {"units": "K", "long_name": "Temperature at 2 m"})},
    coords={
        "time": xr.date_range("2024-01-01", periods=90),
        "lat": ("lat", np.linspace(60, -60, 5), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0.0, 360, 45), {"units": "degrees_east"}),
    },
)
packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 270.0, "_FillValue": -32768}
weather.to_zarr(Path(__file__).with_name("weather.zarr"), mode="w", encoding={"t2m": packing})
