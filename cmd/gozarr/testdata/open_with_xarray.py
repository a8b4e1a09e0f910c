"""Prints, as JSON, what xarray makes of each store named: its values by node, or null if it refuses."""

import json
import struct
import sys
import warnings
from typing import Any

import xarray as xr
from zarr.storage import ZipStore


def values(path: str) -> dict[str, str] | None:
    try:
        store: Any = ZipStore(path) if path.endswith(".zip") else path
        groups = xr.open_groups(store, engine="zarr", consolidated=False, chunks=None)
        return {
            f"{group.rstrip('/')}/{name}": str(variable.values.tolist())
            for group, dataset in groups.items()
            for name, variable in dataset.variables.items()
        }
    except (KeyError, TypeError, ValueError, struct.error):
        return None


warnings.simplefilter("ignore")
print(json.dumps([values(path) for path in sys.argv[1:]]))
