"""Writes stores with xarray, GDAL and netCDF, and says what each finds in gozarr's copies of them.

    meanings.py write DIR SEED    makes DIR/SOURCE/source for several SOURCEs
    meanings.py compare DIR       compares each DIR/SOURCE/* with DIR/SOURCE/source
"""

import json
import logging
import random
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import iris_sample_data
import netCDF4
import numpy as np
import xarray as xr
import zarr
from zarr.storage import MemoryStore

# For each type: zero, an ordinary value, and two that serve as fill values and masks.
SAMPLES: dict[str, list[Any]] = {
    "bool": [False, True, True, False],
    "u1": [0, 7, 255, 254],
    "i2": [0, 7, -9999, -1],
    "i8": [0, 7, -(2**62) - 1, -1],
    "f4": [0, 1.5, np.float32(1e20), -9999],
    "f8": [0, 1.5, -9999, 9.969209968386869e36],
    "c8": [0, 1 + 2j, -9 - 9j, 3j],
    "M8[s]": ["1970-01-01", "2020-01-01", "1900-01-01", "2000-01-01"],
    "m8[s]": [0, 7, -1, -2],
    "U3": ["", "ab", "NA", "é"],
    "T": ["", "ab", "NA", "é"],
    "S3": [b"", b"ab", b"NA", b"x"],
}


def cells(kind: str, rng: random.Random) -> Any:
    """Returns a column of 2x2 chunks: one of nothing but each sample, so that the writer leaves
    out the chunk of the fill value, and mixed ones."""
    samples = SAMPLES[kind] + {"f": [np.nan], "M": ["NaT"], "m": ["NaT"]}.get(kind[0], [])
    chunks = [[x] * 4 for x in samples] + [rng.choices(samples, k=4) for _ in range(6 - len(samples))]
    rng.shuffle(chunks)
    return np.array(chunks, dtype=kind).reshape(12, 2)


def encodings(kind: str, version: int, rng: random.Random) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields ways for xarray to encode a type."""
    first, second = np.array(SAMPLES[kind][2:], dtype=kind)
    yield "plain", {}
    if kind[0] in "Mm":
        yield "masked", {"_FillValue": -5, "dtype": "i8"}
    elif kind[0] in "uifc":
        yield "masked", {"_FillValue": first}
        yield "zero", {"_FillValue": first * 0}
        if kind[0] != "c":
            yield "missing", {"missing_value": first, "_FillValue": None}
            yield "both", {"missing_value": first, "_FillValue": first}
    if kind[0] == "f":
        yield "unmasked", {"_FillValue": None}
        yield "conflicting", {"missing_value": first}  # xarray adds a _FillValue of NaN.
    if version == 3 and kind[0] in "buifcUT":
        yield "filled", {"fill_value": first}
        if kind[0] in "uif":
            yield "filled_masked", {"fill_value": first, "_FillValue": rng.choice([first, second])}
            yield "filled_missing", {"fill_value": first, "missing_value": second, "_FillValue": None}


def write_xarray(root: Path, version: Any, rng: random.Random) -> None:
    variables = {}
    for kind in SAMPLES:
        for name, encoding in encodings(kind, version, rng):
            variables[f"{kind[:2]}_{name}"] = xr.Variable(("row", "col"), cells(kind, rng), {"note": name}, encoding)
    for stored in ("i2", "u1"):
        for mark in ("_FillValue", "missing_value"):
            packing = {"dtype": stored, "scale_factor": rng.choice([0.5, 0.25]), "add_offset": 1.0, mark: rng.choice([0, 99])}
            values = np.array([np.nan] * 4 + [1.0] * 4 + [rng.randrange(2, 20) for _ in range(16)]).reshape(12, 2)
            variables[f"packed_{stored}{mark}"] = xr.Variable(("row", "col"), values, encoding=packing)
    for variable in variables.values():
        variable.encoding["chunks"] = (2, 2)
    variables["scalar"] = xr.Variable((), np.uint8(255), encoding={"fill_value": 255} if version == 3 else {})
    xr.Dataset(variables, coords={"row": np.arange(12.0)}).to_zarr(root, zarr_format=version)


def write_zarr(root: Path, version: Any, rng: random.Random) -> None:
    """Writes a dataset with zarr-python alone, which has types and fill values that xarray would encode."""
    group = zarr.open_group(root, mode="w", zarr_format=version)
    for kind, samples in SAMPLES.items():
        zero, _, first, _ = np.array(samples, dtype=kind)
        fills = {"default": None, "zero": zero, "filled": first}
        if kind[0] in "fMm":
            fills["nan"] = np.array(np.nan if kind[0] == "f" else "NaT", dtype=kind)[()]
        for name, fill in fills.items():
            values = cells(kind, rng)
            named: dict[str, Any] = {"dimension_names": ["row", "col"]}
            if version == 2:
                named = {"attributes": {"_ARRAY_DIMENSIONS": ["row", "col"]}}
            group.create_array(f"{kind[:2]}_{name}", data=values, chunks=(2, 2), fill_value=fill, **named)
    # xarray takes a null for the name of a dimension.
    named = {"dimension_names": [None, "col"]} if version == 3 else {"attributes": {"_ARRAY_DIMENSIONS": [None, "col"]}}
    group.create_array("unnamed", data=cells("u1", rng), chunks=(2, 2), fill_value=255, **named)


def write_netcdf(root: Path, mode: str, chars: bool) -> None:
    with netCDF4.Dataset(f"file://{root}#mode={mode},file", "w") as ds:
        ds.createDimension("row", 12)
        kinds: dict[str, tuple[Any, Any, Any]] = {
            "default": ("f4", None, 1.5), "masked": ("f4", 1e20, 1.5), "unfilled": ("i2", False, 7),
        }
        if chars:  # which zarr-python cannot open
            kinds |= {"word": (str, "none", "ab"), "slash": (str, "n/a", "ab"), "char": ("S1", b"z", "a")}
        for name, (kind, fill, value) in kinds.items():
            variable = ds.createVariable(name, kind, ("row",), chunksizes=(2,), fill_value=fill)
            variable.long_name = name
            variable[0] = variable[7] = value


def respell_as_netcdf_4_8(root: Path) -> None:
    """Moves netCDF's marks to where its release 4.8 kept them, and leaves them as the only dimension names."""
    for path in root.rglob(".zattrs"):
        attributes = json.loads(path.read_text())
        own = path.with_name(".zarray" if "_nczarr_array" in attributes else ".zgroup")
        document = json.loads(own.read_text())
        if own.name == ".zarray":
            document["_NCZARR_ARRAY"] = {"dimrefs": attributes.pop("_nczarr_array")["dimension_references"], "storage": "chunked"}
            del attributes["_ARRAY_DIMENSIONS"]
        else:
            group = attributes.pop("_nczarr_group")
            document["_NCZARR_SUPERBLOCK"] = attributes.pop("_nczarr_superblock")
            document["_NCZARR_GROUP"] = {"dims": group["dimensions"], "vars": group["arrays"], "groups": []}
        attributes["_NCZARR_ATTR"] = attributes.pop("_nczarr_attr")
        path.write_text(json.dumps(attributes))
        own.write_text(json.dumps(document))


def gdal(program: str, *args: object) -> str:
    command = [str(Path(sys.executable).with_name(program)), *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write(base: Path, seed: int) -> None:
    rng = random.Random(seed)
    for version in (2, 3):
        write_xarray(base / f"xarray-v{version}/source", version, rng)
        write_zarr(base / f"zarr-v{version}/source", version, rng)
        rasters = {"none": "Byte", "zero": "Byte -a_nodata 0", "float": "Float32 -a_nodata -9999"}
        if version == 2:
            rasters |= {"zlib": "Byte -a_nodata 9 -co COMPRESS=ZLIB", "complex": "CFloat32 -a_nodata 9"}
        for name, options in rasters.items():
            root = base / f"gdal-v{version}-{name}/source"
            root.parent.mkdir()
            gdal("gdal_create", "-of", "Zarr", "-co", f"FORMAT=ZARR_V{version}", "-co", "ARRAY_NAME=v", "-co", "BLOCKSIZE=2,2",
                 "-outsize", 2, 12, "-burn", 0, "-ot", *options.split(), root)
    with xr.open_dataset(Path(iris_sample_data.path) / "ostia_monthly.nc") as ostia:
        ostia.isel(time=slice(3)).to_zarr(base / "xarray-ostia/source", zarr_format=3)
    for name, mode, chars in (("numbers", "nczarr", False), ("old", "nczarr", False), ("text", "nczarr", True), ("pure", "zarr", True)):
        (base / f"netcdf-{name}").mkdir()
        write_netcdf(base / f"netcdf-{name}/source", mode, chars)
    respell_as_netcdf_4_8(base / "netcdf-old/source")


# Whether xarray can save each variable met so far. Most copies repeat one, and saving is slow.
SAVABLE: dict[str, bool] = {}


def can_save(variable: xr.Variable, version: Any) -> bool:
    for key in ("chunks", "preferred_chunks", "compressors", "filters", "serializer", "shards"):
        variable.encoding.pop(key, None)
    case = repr((version, variable.dtype, variable.encoding, variable.attrs, variable.values.tolist()))
    if case not in SAVABLE:
        try:
            xr.Dataset({"v": variable}).to_zarr(MemoryStore(), zarr_format=version, consolidated=False)
            SAVABLE[case] = True
        except (ValueError, TypeError):
            SAVABLE[case] = False
    return SAVABLE[case]


def xarray_view(root: Path) -> dict[str, Any]:
    """Describes all that xarray's identical compares, and the type. The description of a copy that
    cannot be saved matches no source's."""
    version = 3 if (root / "zarr.json").exists() else 2
    ds = xr.open_zarr(root, chunks=None, consolidated=False, zarr_format=version).load()
    return {
        str(name): ("" if root.name == "source" or can_save(v, version) else "unsavable ")
        + repr((v.dims, v.dtype, name in ds.coords, v.values.tolist(), sorted(v.attrs.items()), ds.attrs))
        for name, v in ds.variables.items()
    }


def zarr_view(root: Path) -> dict[str, Any]:
    group = zarr.open_group(root, mode="r", use_consolidated=False)
    return {name: repr(np.asarray(a[...]).tolist()) for name, a in group.arrays()}


def gdal_view(root: Path) -> dict[str, Any]:
    arrays = json.loads(gdal("gdalmdiminfo", "-detailed", root)).get("arrays", {})
    return {name: repr((a.get("nodata_value"), a["values"])) for name, a in arrays.items()}


def netcdf_view(root: Path) -> dict[str, Any]:
    mode = "zarr" if root.parent.name.endswith("pure") else "nczarr"
    with netCDF4.Dataset(f"file://{root}#mode={mode},file") as ds:
        return {name: repr((v.dimensions, v.dtype, v[:].tolist(), v.__dict__)) for name, v in ds.variables.items()}


def compare(base: Path) -> None:
    """Prints, for each reader of each variable in each copy, what it finds there and in the source."""
    readers = {"xarray": xarray_view, "zarr": zarr_view, "gdal": gdal_view, "netcdf": netcdf_view}
    findings = []
    for source in sorted(base.glob("*/source")):
        writer = source.parent.name.split("-")[0]
        for reader, view in readers.items():
            if reader in ("gdal", "netcdf") and reader != writer:
                continue
            try:
                before = view(source)
            except (ValueError, TypeError):
                # zarr-python refuses netCDF's chars, and GDAL's null in v3 and its complex fill values.
                if reader == writer or source.parent.name not in ("netcdf-text", "netcdf-pure", "gdal-v3-none", "gdal-v2-complex"):
                    raise
                continue
            for copy in sorted(set(source.parent.iterdir()) - {source}):
                try:
                    after, failure = view(copy), "no such variable"
                except (ValueError, TypeError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
                    after, failure = {}, repr(error)
                findings += [
                    {"copy": f"{copy.parent.name}/{copy.name}", "variable": name, "reader": reader, "want": want, "got": after.get(name, failure)}
                    for name, want in before.items()
                ]
    json.dump(findings, sys.stdout)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        compare(Path(sys.argv[2]))
