"""Prints, as JSON, what xarray makes of each store named: its values by node, or null if it refuses."""

import json
import struct
import sys
import warnings

import xarray as xr


def values(path: str) -> dict[str, str] | None:
    try:
        groups = xr.open_groups(path, engine="zarr", consolidated=False, chunks=None)
        return {
            f"{group.rstrip('/')}/{name}": str(variable.values.tolist())
            for group, dataset in groups.items()
            for name, variable in dataset.variables.items()
        }
    except (KeyError, TypeError, ValueError, struct.error):
        return None


warnings.simplefilter("ignore")
print(json.dumps([values(path) for path in sys.argv[1:]]))
