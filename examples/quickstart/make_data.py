"""Writes temperature.zarr, the small array of made-up values that the example reads."""

from pathlib import Path

import numpy as np
import zarr

day, lat, lon = np.ogrid[:10, :6, :8]
zarr.create_array(
    Path(__file__).with_name("temperature.zarr"),
    data=(270 + day + 2 * lat + lon / 4).astype(np.float32),
    chunks=(5, 3, 4),
    shards=(5, 6, 8),
    dimension_names=("day", "lat", "lon"),
    attributes={"units": "K"},
    overwrite=True,
)
