"""Write the datasets of the labelled-data benchmark, and time xarray on them.

usage: peer.py write FOLDER MEASURED_DATA   prints the cases, as JSON
       peer.py time CASE_JSON REPEATS       prints the best times and the CRC-32 of the values, as JSON
"""

import json
import sys
import timeit
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import iris_sample_data
import numpy as np
import xarray as xr

QUERIES = 200
WINDS_REPEATS = 18


def winds(measured: Path) -> tuple[xr.DataArray, dict[str, Any]]:
    """Return monthly winds, repeated as a daily record and packed as reanalyses are."""
    source = xr.open_dataset(measured / "usr/share/ferret-vis/data/monthly_navy_winds.cdf", decode_times=False)
    values = np.concatenate([source.UWND.values] * WINDS_REPEATS)
    coords = {
        "time": xr.date_range("2000-01-01", periods=len(values)),
        "lat": source.FNOCY.values,
        "lon": source.FNOCX.values,
    }
    # A chunk is no longer than the record, since one that held a value twice would compress too well.
    encoding = {"dtype": "int16", "scale_factor": 0.002, "_FillValue": -32768, "chunks": (len(source.UWND), 16, 16)}
    return xr.DataArray(values, coords, name="u10"), encoding


def north_america() -> tuple[xr.DataArray, dict[str, Any]]:
    """Return a climate model's annual means, as float32 in a 360-day calendar."""
    source = xr.open_dataset(Path(iris_sample_data.path) / "A1B_north_america.nc").air_temperature
    return source.rename(latitude="lat", longitude="lon").drop_encoding(), {"chunks": (len(source), 16, 16)}


def write(folder: Path, measured: Path) -> list[dict[str, Any]]:
    cases = []
    random = np.random.default_rng(1)
    for name, (variable, encoding), years in (("winds", winds(measured), 1), ("north-america", north_america(), 50)):
        path = folder / f"{name}.zarr"
        variable.to_dataset().to_zarr(path, encoding={variable.name: encoding})
        first, last = (int(year) for year in variable.time.dt.year[[0, -1]])
        queries = [
            {
                "lat": random.uniform(float(variable.lat.min()), float(variable.lat.max())),
                "lon": random.uniform(float(variable.lon.min()), float(variable.lon.max())),
                "from": str(year),
                "to": str(year + years - 1),
            }
            for year in random.integers(first, last - years + 1, QUERIES)
        ]
        cases.append({"name": name, "path": str(path), "variable": variable.name, "queries": queries})
    return cases


def measure(case: dict[str, Any], repeats: int) -> dict[str, Any]:
    # Without dask, which is slower at both tasks, and without keeping the whole variable once it is read.
    variable = xr.open_dataset(case["path"], engine="zarr", chunks=None, cache=False)[case["variable"]]

    def series() -> list[Any]:
        found = []
        for query in case["queries"]:
            place = variable.sel(lat=query["lat"], lon=query["lon"], method="nearest")
            part = place.sel(time=slice(query["from"], query["to"]))
            found.append((part.values, part.time.values))
        return [values for values, _ in found]

    def timed(read: Callable[[], list[Any]]) -> dict[str, float]:
        checksum = zlib.crc32(np.concatenate(read(), axis=None).astype(np.float64).tobytes())
        return {"seconds": min(timeit.repeat(read, number=1, repeat=repeats)), "checksum": checksum}

    return {"series": timed(series), "whole": timed(lambda: [variable.values]), "type": str(variable.dtype)}


def main() -> None:
    warnings.simplefilter("ignore")
    command, first, second = sys.argv[1:]
    print(json.dumps(write(Path(first), Path(second)) if command == "write" else measure(json.loads(first), int(second))))


if __name__ == "__main__":
    main()
