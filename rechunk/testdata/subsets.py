"""Writes datasets with xarray and chooses subsets of them, and later compares copies with xarray's own selections.

usage: subsets.py FOLDER sweep | subsets.py FOLDER real FERRET_FOLDER | subsets.py FOLDER check
"""

import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import iris_sample_data
import netCDF4
import numcodecs
import numpy as np
import xarray as xr
import zarr.codecs.numcodecs

warnings.simplefilter("ignore")
rng = np.random.default_rng(18)
folder = Path(sys.argv[1])
cases: list[dict[str, Any]] = []


def choose(*items: Any) -> Any:
    return items[rng.integers(len(items))]


def load(store: str, dates: bool, coordinates: Any = "all") -> Any:
    return xr.open_zarr(folder / store, chunks=None, decode_times=dates, decode_coords=coordinates)


def label(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def random_where(data: Any, dim: str) -> tuple[str, Any]:
    """Returns a selector, and the positions at which xarray finds the same labels."""
    size, index = data.sizes[dim], data.indexes.get(dim)
    labels = data[dim].values
    positions = xr.DataArray(np.arange(size), coords={} if index is None else {dim: index}, dims=dim)
    first, last = labels[np.sort(rng.integers(size, size=2))]
    form = choose("one", "list", "range", "range", "range")
    if form == "one":
        return label(first), positions.sel({dim: first})
    if form == "list" or labels.dtype.kind in "UT" or isinstance(first, str):
        wanted = rng.choice(labels, 3)
        return ",".join(map(label, wanted)), positions.sel({dim: wanted})
    if index is None:
        return f"{first}..{last}", positions[first : last + 1]
    if labels.dtype.kind in "MO" and rng.random() < 0.5:
        days = [label(date)[:10] for date in (first, last)]
        return "..".join(days), positions.sel({dim: slice(*days)})
    if data[dim].attrs.get("units") == "degrees_east" and np.ptp(labels) < 360 and size > 2:
        # xarray has no arcs, so this sorts the longitudes by how far east of the western bound they are.
        west, width = round(float(choose(*labels))) - 1.013, int(rng.integers(2, 300))
        east = (labels.astype("f8") - west) % 360
        order = np.argsort(east)[:: 1 if labels[0] < labels[-1] else -1]
        return f"{west}..{west + width}", positions[order[east[order] <= width]]
    if data[dim].attrs.get("units") == "degrees_east":
        return label(first), positions.sel({dim: first})
    return f"{label(first)}..{label(last)}", positions.sel({dim: slice(first, last)})


def add_case(store: str, dates: bool = True) -> None:
    data = load(store, dates)
    spec: dict[str, Any] = {"Select": [], "Format": choose(0, 0, 2, 3), "Compression": choose("", "", "", "auto", "gzip")}
    names = [str(name) for name in data.data_vars if data[name].ndim]
    if names and rng.random() < 0.7:
        spec["Variables"] = sorted({choose(*names), choose(*names)})
        data = data[spec["Variables"]]
    positions = {}
    for dim in data.dims:
        index = data.indexes.get(dim)
        if rng.random() < 0.35 or not (index is None or index.is_unique):
            continue
        where, found = random_where(data, dim)
        positions[dim] = found.values.tolist()
        spec["Select"].append(f"{dim}={where}")
    dims = [dim for dim in data.dims if not isinstance(positions.get(dim), int)]
    if dims and rng.random() < 0.4:
        dim = choose(*dims)
        spec["Chunks"] = {"ByName": {dim: 1 + data.sizes[dim] // 4}}
        if rng.random() < 0.5:
            spec |= {"Format": 3, "Shards": {"ByName": {dim: -1}}}
    cases.append({"Store": store, "Spec": spec, "Dates": dates, "Positions": positions})


def random_dataset(calendar: str, version: int) -> Any:
    times = xr.date_range("2023-12-27", periods=14, freq=choose("6h", "D", "5D"), calendar=calendar)
    longitudes = (choose(0, -180, 20.5) + np.arange(12) * 30.0)[:: choose(1, 1, -1)]
    data = xr.Dataset(
        coords={
            "time": ("time", times, {"bounds": "time_bounds"}),
            "lat": np.round(np.cumsum(rng.uniform(0.5, 20, 7)) - 70, 1)[:: choose(1, -1)].astype(choose("f4", "f8")),
            "lon": ("lon", longitudes, {"units": "degrees_east"}),
            "level": [1000, 850, 500, 200],
            "station": np.array(["Oslo", "Tromsø", "Bergen"], choose("U6", object)),
            "code": ("station", np.array([b"ENGM", b"ENTC", b"BGO"])),
            "area": (("lat", "lon"), rng.random((7, 12))),
            "height": 2.0,
        },
        attrs={"title": "weather"},
    )
    data["crs"] = (), 0, {"grid_mapping_name": "latitude_longitude"}
    data["time_bounds"] = ("time", "ends"), np.stack([times, times], axis=1)
    data.time.encoding = {"units": "hours since 2000-01-01", "chunks": [choose(1, 5, 14)]}
    lengths = dict(data.sizes) | {"member": 5}
    for i, dims in enumerate([("time", "lat", "lon"), ("time", "level", "lon"), ("station", "member", "time"), ("lon", "lat")]):
        values = rng.uniform(5, 50, [lengths[dim] for dim in dims])
        values[: choose(0, 0, 6)] = np.nan
        data[f"v{i}"] = dims, np.where(rng.random(values.shape) < 0.1, np.nan, values), {"grid_mapping": "crs"} if "lat" in dims else {}
        chunks = [int(rng.integers(2, 9)) for _ in dims]
        encoding = choose({}, {"dtype": "f4", "_FillValue": -9999.0}, {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -32768})
        sharded = version == 3 and rng.random() < 0.4
        data[f"v{i}"].encoding = encoding | {"chunks": chunks} | ({"shards": [2 * n for n in chunks]} if sharded else {})
    filters: dict[str, tuple[str, dict[str, Any]]] = {
        "rounded": ("BitRound", {"keepbits": 5}),
        "quantized": ("Quantize", {"digits": 1, "dtype": "f8"}),
        "scaled": ("FixedScaleOffset", {"offset": 10, "scale": 10, "dtype": "f8", "astype": "i2"}),
        "differences": ("Delta", {"dtype": "f8", "astype": "f4"}),
    }
    for name in choose(["rounded", "differences"], ["quantized", "scaled"]):
        data[name] = ("time", "lon"), rng.uniform(5, 50, (14, 12))
        codec, settings = filters[name]
        library = numcodecs if version == 2 else zarr.codecs.numcodecs
        data[name].encoding = {"chunks": [7, 4], "filters": [getattr(library, codec)(**settings)]}
    data["land"] = ("lat", "lon"), rng.random((7, 12)) < 0.2
    data["count"] = ("time", "level"), rng.integers(3, size=(14, 4)) * (np.arange(14) > 6)[:, None]
    data["count"].encoding = {"chunks": [3, 2]}
    data["remark"] = ("station", "time"), rng.choice(["", "fog", "snø"], (3, 14)).astype(object)
    return data


def by_netcdf(store: str) -> None:
    with netCDF4.Dataset(f"file://{folder / store}#mode=nczarr,file", "w") as file:
        for name, size in (("y", 6), ("x", 9)):
            file.createDimension(name, size)
            file.createVariable(name, "f8", (name,))[:] = np.arange(size) * 10
        for name in ("depth", "slope"):
            file.createVariable(name, "i4", ("y", "x"), fill_value=-1, chunksizes=(4, 4))[:] = rng.integers(-1, 9, (6, 9))


def sweep() -> None:
    for i, (calendar, version) in enumerate(itertools.product(["standard", "noleap", "360_day"], (2, 3))):
        random_dataset(calendar, version).to_zarr(folder / f"sweep{i}", zarr_format=version, consolidated=i % 3 > 0)
        for _ in range(7):
            add_case(f"sweep{i}")
    by_netcdf("netcdf")
    spec = {"Variables": ["depth"], "Select": ["x=20..70"]}
    cases.append({"Store": "netcdf", "Spec": spec, "Dates": True, "Positions": {"x": list(range(2, 8))}})


def real_files(ferret: Path) -> None:
    files = sorted([*Path(iris_sample_data.path).rglob("*.nc"), *ferret.rglob("*.cdf"), *ferret.rglob("*.nc")])
    for i, file in enumerate(files):
        try:
            xr.open_dataset(file, decode_times=False).to_zarr(folder / file.name, zarr_format=2 + i % 2)
        except (TypeError, ValueError) as error:
            print(file.name, "cannot be written:", error, file=sys.stderr)
            continue
        try:
            load(file.name, True)
        except ValueError:  # Ferret counts from the year 0, which the standard calendar lacks.
            add_case(file.name, dates=False)
        else:
            add_case(file.name)


def with_companions(data: Any, names: list[str]) -> Any:
    """Is data[names], but keeps bounds and formula terms, and only the grid mappings that are used."""

    def companions(variable: Any) -> set[str]:
        keys = ("bounds", "climatology", "grid_mapping", "formula_terms", "cell_measures")
        return {word for key in keys for word in variable.encoding.get(key, "").split() if word in data.variables}

    only_companions = set().union(*map(companions, data.variables.values())) - set(data.dims)
    only_companions -= {word for v in data.variables.values() for word in v.encoding.get("coordinates", "").split()}
    kept = set(data[names].variables) - only_companions | set(names)
    while more := set().union(*(companions(data[name]) for name in kept)) - kept:
        kept |= more | set(data[list(more)].variables) - only_companions
    return data.drop_vars(set(data.variables) - kept)


def check() -> None:
    identical = 0
    for i, case in enumerate(json.loads((folder / "cases.json").read_text())):
        try:
            # By default xarray takes bounds and grid mappings for data, and does not bring them along.
            names = case["Spec"].get("Variables")
            want, got = (load(store, case["Dates"], "all" if names else True) for store in (case["Store"], f"copy{i}"))
            want, got = (with_companions(want, names) if names else want).isel(case["Positions"]), got.load()
            xr.testing.assert_identical(got, want)
            got.to_zarr({}, zarr_format=3 if (folder / f"copy{i}/zarr.json").exists() else 2, consolidated=False)
            if case["Store"] == "netcdf":
                with netCDF4.Dataset(f"file://{folder}/copy{i}#mode=nczarr,file") as file:
                    np.testing.assert_array_equal(file["depth"][:].astype("f8").filled(np.nan), want.depth)
            identical += 1
        except (AssertionError, KeyError, OSError, TypeError, ValueError) as error:
            print(i, case["Store"], case["Spec"], repr(error)[:1500])
    print(identical, "identical")


if sys.argv[2] == "check":
    check()
else:
    sweep() if sys.argv[2] == "sweep" else real_files(Path(sys.argv[3]))
    (folder / "cases.json").write_text(json.dumps(cases))
    json.dump(cases, sys.stdout)
