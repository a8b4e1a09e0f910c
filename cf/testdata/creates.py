"""Has xarray store the values of each dataset that gozarr created, and compares the two."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr


def expected(case: dict[str, Any]) -> xr.Dataset:
    field = np.array(case["Field"], case["GoType"]).reshape(-1, 50)
    edges = xr.date_range("1999-02-27", periods=len(field) + 1, freq="18h", calendar=case["Calendar"]).values
    return xr.Dataset(
        {
            "field": (("time", "station"), field, {"units": "K", "long_name": "temperature", "grid_mapping": "crs"}),
            "time_bnds": (("time", "nv"), np.stack([edges[:-1], edges[1:]], 1)),
            "valid": ("time", [i % 2 == 0 for i in range(len(field))]),
            "count": ("time", [7.0] + [np.nan] * (len(field) - 1)),
            "seen": ("time", np.array(["2024-02-29T06:00"] + ["NaT"] * (len(field) - 1), "M8[ns]")),
            "crs": 0,
        },
        {
            "time": ("time", edges[:-1], {"bounds": "time_bnds"}),
            "station": np.arange(50),
            "name": ("station", [f"Tromsø {i}" for i in range(50)]),
            "lead": np.timedelta64(90, "m"),
            "member": ("run", [1, 2]),
        },
    )


warnings.simplefilter("ignore")
for file in sorted(Path(sys.argv[1]).glob("*.json")):
    case = json.loads(file.read_text())
    want = expected(case)
    store: dict[str, Any] = {}
    xr.Dataset({"field": want["field"].variable}).to_zarr(store, encoding={"field": case["Encoding"]}, zarr_format=2, consolidated=False)
    want["field"] = xr.open_zarr(store, consolidated=False)["field"].variable.load()
    try:
        xr.testing.assert_identical(xr.open_zarr(file.with_suffix(""), consolidated=True).load(), want)
    except AssertionError as error:
        print(f"{file.name}: {error}")
