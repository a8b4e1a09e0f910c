"""Makes datasets for gozarr to append, and judges the results by xarray's own concat.

    appends.py make DIR SEED COUNT   random datasets
    appends.py real DIR FERRET       the files of iris-sample-data and ferret-datasets, cut in two
    appends.py judge DIR
    appends.py lengths DIR           how many days the datasets of interrupted appends have

Each case is a folder. It has src, dst, old (a copy of dst), want (src in the encoding of dst) and case.json.
"""

import json
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import iris_sample_data
import numpy as np
import xarray as xr

Encodings = dict[str, dict[str, Any]]

NUMBERS: list[dict[str, Any]] = [
    {"dtype": "f8"},
    {"dtype": "f4"},
    {"dtype": "f4", "_FillValue": -9999.0},
    {"dtype": "f8", "_FillValue": 1e20, "missing_value": 1e20},
    {"dtype": "i2", "scale_factor": 0.01, "add_offset": 270.0, "_FillValue": -32767},
    {"dtype": "i2", "scale_factor": 0.0017, "add_offset": 273.15, "_FillValue": 32767},
    {"dtype": "i4", "scale_factor": 0.25, "_FillValue": -1},
    {"dtype": "u1", "scale_factor": 0.5, "add_offset": 220.0, "_FillValue": 255},
    {"dtype": "i1", "scale_factor": 0.5, "add_offset": 220.0, "_FillValue": -1, "_Unsigned": "true"},
]
TIMES: list[dict[str, Any]] = [
    {"units": "hours since 1900-01-01", "dtype": "i4"},
    {"units": "days since 1850-01-01", "dtype": "f8"},
    {"units": "minutes since 2000-02-27 06:00:00", "dtype": "i8"},
    {"units": "seconds since 1970-01-01", "dtype": "f8"},
]


def pick(rng: np.random.Generator, choices: list[Any]) -> Any:
    return choices[rng.integers(len(choices))]


def random_dataset(rng: np.random.Generator, steps: int) -> xr.Dataset:
    calendar = pick(rng, ["standard", "proleptic_gregorian", "noleap", "360_day", "julian", "all_leap"])
    edges = xr.date_range("2000-02-27", periods=steps + 1, freq="6h", calendar=calendar).values
    field = rng.uniform(230, 320, (steps, 3, 4))
    field[rng.random(field.shape) < 0.2] = np.nan
    field[rng.integers(steps)] = np.nan
    return xr.Dataset(
        {
            "t2m": (("time", "lat", "lon"), field, {"units": "K"}),
            "series": (("lon", "time"), rng.uniform(230, 320, (4, steps))),
            "count": ("time", rng.integers(0, 2**62, steps)),
            "flag": ("time", rng.random(steps) < 0.5),
            "note": ("time", np.array([f"née {'x' * (i % 3)}{i}" for i in range(steps)], object)),
            "lead": ("time", rng.integers(0, 9, steps).astype("m8[D]").astype("m8[ns]")),
            "time_bnds": (("time", "nv"), np.stack([edges[:-1], edges[1:]], 1)),
            "height": (("lat", "lon"), rng.random((3, 4))),
        },
        {"time": ("time", edges[:-1], {"bounds": "time_bnds"}), "lat": [60.0, 50.1, 40.0], "lon": [0, 90, 180, 270], "level": 2.0},
        {"title": "random"},
    )


def random_encodings(rng: np.random.Generator, version: int) -> Encodings:
    times = pick(rng, TIMES)
    encodings = {
        "t2m": {**pick(rng, NUMBERS), "chunks": (int(rng.integers(1, 5)), 2, 3)},
        "series": {**pick(rng, NUMBERS), "chunks": (3, int(rng.integers(1, 5)))},
        "count": {"dtype": pick(rng, ["i8", "u8"])},
        "lead": {"units": pick(rng, ["days", "hours"])},
        "time": {**times, "chunks": (int(rng.integers(1, 9)),)},
        "time_bnds": dict(times),
    }
    if version == 3 and rng.random() < 0.5:
        encodings["t2m"]["shards"] = (encodings["t2m"]["chunks"][0] * 2, 4, 3)
    return encodings


def describe(case: Path, dimension: str, added: int, group: str = "", decode: bool = True) -> None:
    shutil.copytree(case / "dst", case / "old")
    (case / "case.json").write_text(json.dumps({"Dimension": dimension, "Added": added, "Group": group, "Decode": decode}))


def make(folder: Path, seed: int, count: int) -> None:
    for number in range(count):
        rng, case = np.random.default_rng([seed, number]), folder / str(number)
        old, added, overlap = int(rng.integers(2, 7)), int(rng.integers(1, 7)), pick(rng, [0, 0, 1, 2])
        whole = random_dataset(rng, old + added)
        version, group, source_version = 2 + number % 2, ["", "", "a/b"][number // 2 % 3], pick(rng, [2, 3])
        source = whole.isel(time=slice(old - overlap, None))
        if added == 1 and overlap == 0:
            source = source.isel(time=0)
        encodings = random_encodings(rng, source_version)
        if "time" not in source.dims:
            encodings = {name: {k: v for k, v in e.items() if k not in ("chunks", "shards")} for name, e in encodings.items()}
        transposed = source.transpose() if number % 3 == 1 else source
        transposed.to_zarr(case / "src", zarr_format=source_version, encoding=encodings)
        source = xr.open_zarr(case / "src").load().drop_encoding()
        source = source.transpose() if number % 3 == 1 else source
        if "time" not in source.dims:
            source = xr.concat([source], "time", data_vars=[str(name) for name in whole.data_vars if name != "height"]).transpose(*whole.dims)
            source["series"] = source["series"].transpose("lon", "time")

        # The steps that overlap must be what the source's become in the destination's encoding.
        encodings = random_encodings(rng, version)
        source.to_zarr(case / "want", zarr_format=version, encoding=encodings)
        converted = xr.open_zarr(case / "want").load().drop_encoding()
        first = xr.concat([whole.isel(time=slice(old - overlap)), converted.isel(time=slice(overlap))], "time", data_vars="minimal", coords="minimal", compat="override")
        first["count"] = whole["count"][:old]
        first.to_zarr(case / "dst", group=group, zarr_format=version, encoding=encodings, consolidated=number // 6 % 2 == 0)
        describe(case, "time", added, group)


def real(folder: Path, ferret: Path) -> None:
    files = [*Path(iris_sample_data.path).rglob("*.nc"), *ferret.rglob("*.cdf"), *ferret.rglob("*.nc")]
    for number, file in enumerate(sorted(files)):
        try:
            whole, decode = xr.open_dataset(file), True
        except ValueError:
            whole, decode = xr.open_dataset(file, decode_times=False), False
        whole.load()  # before thinning, since netCDF reads with a step slowly
        while whole.nbytes > 6_000_000:  # Large files are thinned, to keep the test quick.
            whole = whole.thin({max(whole.sizes, key=lambda dim: whole.sizes[dim]): 2})
        long = [str(dim) for dim, length in whole.sizes.items() if length > 1]
        dimension = next((dim for dim in long if "time" in dim.lower()), long[0])
        case, half = folder / file.stem, whole.sizes[dimension] // 2
        try:
            whole.isel({dimension: slice(half)}).to_zarr(case / "dst", zarr_format=2 + number % 2)
            whole.isel({dimension: slice(half, None)}).to_zarr(case / "src", zarr_format=2 + number // 2 % 2)
        except (TypeError, ValueError):
            continue
        (case / "want").symlink_to("src")
        describe(case, dimension, whole.sizes[dimension] - half, decode=decode)


def judge(folder: Path) -> None:
    for file in sorted(folder.glob("*/case.json")):
        case, info = file.parent, json.loads(file.read_text())
        dimension, options = info["Dimension"], {"decode_times": info["Decode"]}
        parts = [xr.open_zarr(case / "old", group=info["Group"], **options), xr.open_zarr(case / "want", **options).isel({dimension: slice(-info["Added"], None)})]
        want = xr.concat([part.load() for part in parts], dimension, data_vars="minimal", coords="minimal", compat="identical")
        views = [xr.open_zarr(case / "dst", group=info["Group"], **options)]
        if info["Group"]:
            views.append(xr.open_zarr(case / "dst" / info["Group"], **options))
        for got in views:
            try:
                xr.testing.assert_identical(got.load(), want)
            except AssertionError as error:
                print(f"{case.name}: {error}")


def lengths(folder: Path) -> None:
    seen = set()
    for root in folder.iterdir():
        for path, group in [(root, "sub"), (root / "sub", "")] if (root / "sub").exists() else [(root, "")]:
            dataset = xr.open_zarr(path, group=group)
            days = (dataset["time"].dt.dayofyear - 1).values
            assert list(days) == list(range(len(days))) and (dataset["t2m"].values == days[:, None] + [200, 200.5]).all(), path
            seen.add(len(days))
    print(*sorted(seen))


warnings.simplefilter("ignore")
if sys.argv[1] == "make":
    make(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
elif sys.argv[1] == "real":
    real(Path(sys.argv[2]), Path(sys.argv[3]))
elif sys.argv[1] == "lengths":
    lengths(Path(sys.argv[2]))
else:
    judge(Path(sys.argv[2]))
