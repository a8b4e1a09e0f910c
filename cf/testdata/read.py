"""Writes datasets with xarray, and prints what xarray reads from them.

usage: read.py FOLDER sweep | read.py FOLDER real FERRET_FOLDER
"""

import hashlib
import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import iris_sample_data
import numpy as np
import pandas as pd
import xarray as xr
import zarr

warnings.simplefilter("ignore")
rng = np.random.default_rng(18)
folder = Path(sys.argv[1])
cases: list[dict[str, Any]] = []
CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]


def choose(*items: Any) -> Any:
    return items[rng.integers(len(items))]


def is_dates(values: Any) -> bool:
    return bool(values.dtype.kind == "M" or (values.size and hasattr(values.flat[0], "calendar")))


def date_text(date: Any) -> str:
    if isinstance(date, np.datetime64):
        date = pd.Timestamp(date)
    whole, _, fraction = date.isoformat().partition(".")
    return str((whole + "." + fraction).rstrip("0").rstrip("."))


def describe(variable: Any) -> dict[str, Any]:
    """Gives the values as text, as nanoseconds, or as the SHA-256 of their float64s with one NaN for all."""
    values = np.asarray(variable.values)
    found: dict[str, Any] = {"Dimensions": variable.dims, "Shape": variable.shape}
    if is_dates(values):
        found["Text"] = [date_text(date) for date in values.flat]
    elif values.dtype.kind == "m":
        found["Nanoseconds"] = values.astype("m8[ns]").astype("i8").ravel().tolist()
    elif values.dtype.kind in "OSUT":
        found["Text"] = [text.decode() if isinstance(text, bytes) else text for text in values.ravel().tolist()]
    else:
        numbers = values.astype("<f8", order="C").reshape(-1)
        numbers.view("<i8")[np.isnan(numbers)] = -1
        found["Digest"] = hashlib.sha256(numbers.data).hexdigest()
    return found


def record(store: str, name: str, selectors: list[str], result: Any) -> None:
    case: dict[str, Any] = {"Store": store, "Variable": name, "Selectors": selectors}
    if result is not None and (result.size or not selectors):
        case["Values"] = describe(result)
        case["Coordinates"] = {key: describe(coordinate) for key, coordinate in result.coords.items()}
    cases.append(case)


def number_selection(data: Any, name: str) -> tuple[str, Any]:
    values = data[name].values
    low, high = float(values.min()), float(values.max())

    def label() -> float:  # What a user would type: a value of the coordinate, or one in between.
        return float(choose(str(choose(*values)), np.clip(round(rng.uniform(low, high), 2), low, high)))

    def typed(x: float) -> Any:
        return values.dtype.type(x) if values.dtype.kind == "f" else x

    form = choose("nearest", "range", "range", "open", "list")
    if form == "nearest":
        x = label()
        return repr(x), data.isel({name: data.indexes[name].get_indexer([typed(x)], method="nearest")[0]})
    if form == "list":
        wanted = rng.choice(values, 3)
        return ",".join(map(str, wanted)), data.sel({name: wanted})
    ends: list[float | None] = [*sorted([label(), label()])]
    if form == "open":
        ends[rng.integers(2)] = None
    bounds = [None if x is None else typed(x) for x in ends]
    where = "..".join("" if x is None else repr(x) for x in ends)
    return where, data.sel({name: slice(*(bounds if values[0] <= values[-1] else bounds[::-1]))})


def arc_selection(data: Any, name: str) -> tuple[str, Any]:
    """xarray has no arcs, so this moves the longitudes to start at the western bound."""
    west, width = int(rng.integers(-180, 360)), int(rng.integers(1, 361))
    east = west + width
    if east > 180 and width < 360 and rng.random() < 0.7:
        east -= 360
    values = data[name].values.astype("f8")
    moved = data.assign_coords(east=(name, (values - west) % 360)).sortby("east", ascending=values[0] < values[-1])
    return f"{west}..{east}", moved.isel({name: moved.east.values <= width}).drop_vars("east")


def date_selection(data: Any, name: str) -> tuple[str, Any]:
    dates = [date_text(date) for date in data[name].values]
    first, last = (text[: choose(4, 7, 10, 13, 19)] for text in sorted([choose(*dates), choose(*dates)]))
    form = choose("period", "range", "range", "open", "exact")
    if form == "exact":
        i = rng.integers(len(dates))
        return dates[i], data.isel({name: i})
    if form == "period":
        # Unlike pandas, xarray's index of cftime dates never drops the dimension.
        first = first[: 13 if data[name].dtype.kind == "M" else 7]
        return first, data.sel({name: first})
    if form == "open":
        first, last = choose((first, ""), ("", last))
    return f"{first}..{last}", data.sel({name: slice(first or None, last or None)})


def random_selection(store: str, name: str, data: Any) -> None:
    selectors = []
    for dim in data.dims:
        index = data.indexes.get(dim)
        if index is None or rng.random() < 0.3 or not index.is_unique or data.size == 0:
            continue
        values = data[dim].values
        if values.dtype.kind in "OU" and not is_dates(values):
            wanted = choose(choose(*values), list(rng.choice(values, 2)))
            where, data = ",".join(np.atleast_1d(wanted)), data.sel({dim: wanted})
        elif not (index.is_monotonic_increasing or index.is_monotonic_decreasing):
            continue
        elif is_dates(values):
            where, data = date_selection(data, dim)
        elif values.dtype.kind == "m":
            low, high = sorted(pd.to_timedelta(rng.choice(values, 2)))
            hours = [f"{x.total_seconds() / 3600:g}h" for x in (low, high)]
            where, data = choose((hours[0], data.sel({dim: low})), ("..".join(hours), data.sel({dim: slice(low, high)})))
        elif data[dim].attrs.get("units") == "degrees_east" and np.ptp(values) < 360 and rng.random() < 0.6:
            where, data = arc_selection(data, dim)
        else:
            where, data = number_selection(data, dim)
        selectors.append(f"{dim}={where}")
    if selectors:
        record(store, name, selectors, data)


def record_all(store: str, selections: int, **options: Any) -> None:
    dataset = xr.open_zarr(folder / store, chunks=None, **options).load()
    for name in map(str, dataset.variables):
        record(store, name, [], dataset[name])
    names = sorted(str(name) for name in dataset.data_vars if dataset[name].ndim)
    for _ in range(selections if names else 0):
        name = choose(*names)
        random_selection(store, name, dataset[name])


def random_encoding() -> dict[str, Any]:
    dtype = np.dtype(choose("i1", "u1", "i2", "i2", "u2", "i4", "u4", "i8", "f2", "f4", "f4", "f8"))
    encoding: dict[str, Any] = {"dtype": dtype}
    if dtype.kind == "f":
        mask = choose(np.nan, -9999.0, 1e20 if dtype.itemsize > 2 else -999.0)
    else:
        mask = choose(np.iinfo(dtype).max, np.iinfo(dtype).min) if dtype.itemsize < 8 else -9999
    encoding[choose("_FillValue", "_FillValue", "missing_value")] = dtype.type(mask)
    if rng.random() < 0.6:
        encoding["scale_factor"] = choose(0.5, 0.7, np.float32(0.9), -1.1)
    if rng.random() < 0.6:
        encoding["add_offset"] = choose(-3.15, np.float32(0.1), 2.0)
    if dtype.kind == "u" and encoding.get("scale_factor", 1) < 0:
        del encoding["scale_factor"]
    return encoding


def random_dataset(calendar: str) -> Any:
    years = ["1999", "2023"] if calendar == "proleptic_gregorian" else ["0850", "1582", "1999", "2023"]
    start = choose(*years) + choose("-09-28", "-12-27T12:00", "-02-20")
    times = xr.date_range(start, periods=14, freq=choose("6h", "D", "D", "5D", "45min"), calendar=calendar, use_cftime=True)
    west = choose(0, -180, 20.5)
    coordinates = {
        "time": times,
        "lat": np.round(np.cumsum(rng.uniform(0.5, 20, 7)) - 70, 1)[:: choose(1, -1)].astype(choose("f4", "f8")),
        "lon": ("lon", (west + np.arange(12) * 30.0)[:: choose(1, 1, -1)].astype(choose("f4", "f8")), {"units": "degrees_east"}),
        "level": np.array([1000, 850, 500, 200], choose("i2", "i8", "f4")),
        "step": pd.to_timedelta([0, 6, 12, 36], unit="h"),
        "station": np.array(["Oslo", "Tromsø", "Bergen"], choose("U6", object)),
        "code": ("station", np.array([b"ENGM", b"ENTC", b"BGO"])),
        "area": (("lat", "lon"), rng.random((7, 12))),
        "height": 2.0,
    }
    dataset = xr.Dataset(coords=coordinates)
    for i, dims in enumerate([("time", "lat", "lon"), ("time", "level", "lon"), ("station", "step", "time"), ("lon", "lat")]):
        values = rng.uniform(5, 50, [dataset.sizes[dim] for dim in dims])
        dataset[f"v{i}"] = dims, np.where(rng.random(values.shape) < 0.1, np.nan, values)
        dataset[f"v{i}"].encoding = random_encoding() | {"chunks": [int(rng.integers(4, 15)) for _ in dims]}
    dataset["land"] = ("lat", "lon"), rng.random((7, 12)) < 0.5
    dataset["time_bounds"] = ("time", "ends"), np.stack([times, times.shift(1, "h")], axis=1)
    dataset.time.attrs["bounds"] = "time_bounds"
    dataset.time.encoding = {"units": choose("days", "hours", "minutes") + " since " + start[:4] + "-01-01", "dtype": "f8"}
    dataset.time_bounds.encoding["dtype"] = "f8"
    return dataset


def by_hand(store: str, version: int) -> None:
    """Stores what other writers than xarray give."""
    group = zarr.open_group(folder / store, zarr_format=version)  # type: ignore[arg-type, unused-ignore]

    def add(name: str, dims: list[str], values: Any, fill: Any = None, **attributes: Any) -> None:
        options: dict[str, Any] = {"dimension_names": dims}
        if version == 2:
            options, attributes = {"fill_value": fill}, attributes | {"_ARRAY_DIMENSIONS": dims}
        elif fill is not None:
            attributes["_FillValue"] = fill
        group.create_array(name, data=values, attributes=attributes, **options)

    small = np.array([-128, -2, -1, 0, 1, 127], "i1")
    add("time", ["time"], np.datetime64("2024-02-27T00", "h") + np.array([0, 12, 24, 48, 72, 96]))
    add("lead", ["lead"], np.array([0, 90, 360, 2160], "m8[m]"))
    add("seen", ["time"], np.array(["2024-01-01", "NaT", "1969-12-31T23:59:59.5", "2000", "NaT", "1900"], "M8[ms]"))
    add("onset", ["time"], small, -1, units="days since 2000-01-01")
    add("forecast", ["time", "lead"], np.arange(24, dtype=">i2").reshape(6, 4), 5, scale_factor=[0.1], add_offset=[7.0])
    add("unsigned", ["time"], small, -1, _Unsigned="true", scale_factor=0.5)
    add("signed", ["time"], small.view("u1"), _Unsigned="false", missing_value=-2)
    add("listed", ["time"], small, 0, missing_value=[-128, 127])
    add("float_mask", ["time"], small, missing_value=-2.0)
    add("unreachable", ["time"], small, missing_value=[0.5, 1e20])
    add("constant", ["time"], small, scale_factor=0.0, add_offset=3.0)
    add("flag", ["time"], small, dtype="bool")
    add("letters", ["time", "length"], np.array([b"ab", b"", b"abc", b"c", b"a c", b"z"]).view("S1").reshape(6, 3))
    add("scalar", [], np.array(3, "i2"), scale_factor=0.25)


def sweep() -> None:
    for version in (2, 3):
        by_hand(f"hand{version}", version)
        record_all(f"hand{version}", 40, consolidated=False)
    for i, (calendar, version) in enumerate(itertools.product(CALENDARS, (2, 3))):
        random_dataset(calendar).to_zarr(folder / f"sweep{i}", zarr_format=version, consolidated=i % 3 > 0)
        record_all(f"sweep{i}", 30)


def real_files(ferret: Path) -> None:
    files = sorted([*Path(iris_sample_data.path).rglob("*.nc"), *ferret.rglob("*.cdf"), *ferret.rglob("*.nc")])
    for i, file in enumerate(files):
        options = {"decode_times": True}
        try:
            xr.open_dataset(file).close()
        except ValueError:  # Ferret counts from the year 0, which the standard calendar lacks.
            options = {"decode_times": False}
        try:
            xr.open_dataset(file, decode_times=False).to_zarr(folder / file.name, zarr_format=2 + i % 2)
        except (TypeError, ValueError) as error:
            print(file.name, "cannot be written:", error, file=sys.stderr)
            continue
        record_all(file.name, 6, **options)


if sys.argv[2] == "sweep":
    sweep()
else:
    real_files(Path(sys.argv[3]))
json.dump(cases, sys.stdout)
