"""Writes a real map to Zarr, and prints where a box of it is missing, from the north-west to the south-east.

usage: coast.py STORE
"""

import json
import sys

import iris_sample_data
import xarray as xr

data = xr.open_dataset(f"{iris_sample_data.path}/ostia_monthly.nc")
data.to_zarr(sys.argv[1], zarr_format=2)
field = data.surface_temperature.sel(time="2008-01").squeeze()
field["longitude"] = (field.longitude + 180) % 360 - 180
box = field.sortby("longitude").sel(longitude=slice(-70.1, 45.1)).sortby("latitude", ascending=False)
json.dump(box.isnull().values.tolist(), sys.stdout)
