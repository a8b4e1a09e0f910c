"""Write measured fields as raw files, for `streams compress`.

usage: measured.py MEASURED_DATA_FOLDER OUTPUT_FOLDER COUNT

measured.bin has 16384 numbers of each. The data is the US Navy's monthly winds and the ETOPO5
relief, from NOAA PMEL's Ferret datasets, which bench/fetch-data gets.
"""

import sys
from pathlib import Path

import netCDF4
import numpy as np

source, output, count = Path(sys.argv[1], "usr/share/ferret-vis/data"), Path(sys.argv[2]), int(sys.argv[3])
wind = np.asarray(netCDF4.Dataset(source / "monthly_navy_winds.cdf")["UWND"][:]).ravel()[:count]
relief = np.asarray(netCDF4.Dataset(source / "etopo5.cdf")["ROSE"][1000:]).ravel()[:count]
for name, values in {
    "wind": wind.astype("<f4"),
    # ERA5 comes from GRIB, which rounds a field to 16 bits above its least value.
    "wind-packed": (np.round((wind - wind.min()) * 1024) / 1024 + wind.min()).astype("<f4"),
    "wind-decimal": np.round(wind.astype("<f8"), 2),
    "relief": relief.astype("<i2"),
    "relief-float": relief.astype("<f4"),
}.items():
    values.tofile(output / f"{name}.{values.dtype.name}")
