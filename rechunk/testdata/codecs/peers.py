"""Writes arrays with netCDF and numcodecs, and reads copies of them with zarr-python and GDAL.

Every array holds 1 to 12, or their digits if it holds text.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr

PROGRAMS = Path(sys.executable).parent
VALUES = np.arange(1, 13)


def write_with_netcdf(root: Path) -> None:
    """Each type under each order of filters. HDF5 numbers deflate 1, shuffle 2, fletcher32 3 and zstd 32015."""
    declarations, data = [], []
    for kind in ["byte", "short", "float", "double", "string"]:
        for i, filters in enumerate(["2|1,4", "2", "1,4|2", "2|32015,3", "3|2|1,4", "2|1,4|3"]):
            quote = '"' if kind == "string" else ""
            declarations.append(f'{kind} {kind}{i}(x); {kind}{i}:_Filter="{filters}"; {kind}{i}:_ChunkSizes=5;')
            data.append(f"{kind}{i}={','.join(f'{quote}{n}{quote}' for n in VALUES)};")
    declarations.append('double big(x); big:_Endianness="big"; big:_Shuffle="true"; big:_DeflateLevel=1;')
    data.append(f"big={','.join(map(str, VALUES))};")
    cdl = root / "netcdf.cdl"
    cdl.write_text(f"netcdf a {{ dimensions: x=12; variables: {' '.join(declarations)} data: {' '.join(data)} }}")
    plugins = {"HDF5_PLUGIN_PATH": str(PROGRAMS.parent / "lib/hdf5/plugin")}
    for mode in ["zarr", "nczarr"]:
        url = f"file://{root}/{mode}#mode={mode},file"
        subprocess.run([PROGRAMS / "ncgen", "-4", "-lb", "-o", url, cdl], check=True, env=os.environ | plugins)


def write_with_numcodecs(root: Path) -> None:
    """One array for each codec that a peer has in v2."""
    text = VALUES.astype(str)
    chains: dict[str, tuple[Any, list[Any]]] = {
        "json-objects": (text.astype(object), [numcodecs.JSON(indent=2)]),
        "json-text": (text.astype("<U2"), [numcodecs.JSON()]),
        "json-big-endian": (VALUES.astype(">i2"), [numcodecs.JSON(), numcodecs.Zlib()]),
        "json-floats": (VALUES.astype("<f4"), [numcodecs.Delta("<f4"), numcodecs.JSON(encoding="utf-16")]),
        "categorize": (text.astype("<U2"), [numcodecs.Categorize(list(text), "<U2")]),
        "vlen-utf8": (text.astype(object), [numcodecs.VLenUTF8()]),
        "delta": (VALUES, [numcodecs.Delta("<i8", "|i1")]),
        "fixedscaleoffset": (VALUES.astype("<f8"), [numcodecs.FixedScaleOffset(1, 2, "<f8", "|u1")]),
        "quantize": (VALUES.astype("<f8"), [numcodecs.Quantize(1, "<f8")]),
        "bitround": (VALUES.astype("<f4"), [numcodecs.BitRound(5)]),
        "astype": (VALUES, [numcodecs.AsType("|i1", "<i8")]),
    }
    plain = "adler32 base64 blosc bz2 crc32 crc32c fletcher32 gzip jenkins_lookup3 lz4 lzma shuffle zlib zstd"
    chains |= {name: (VALUES, [numcodecs.get_codec({"id": name})]) for name in plain.split()}
    root.mkdir()
    (root / ".zgroup").write_text('{"zarr_format": 2}')
    for name, (values, codecs) in chains.items():
        (root / name).mkdir()
        filters = [codec.get_config() for codec in codecs]
        document = {"zarr_format": 2, "shape": [12], "chunks": [12], "dtype": values.dtype.str, "order": "C"}
        (root / name / ".zarray").write_text(json.dumps(document | {"fill_value": None, "filters": filters, "compressor": None}))
        chunk = values
        for codec in codecs:
            chunk = codec.encode(chunk)
        (root / name / "0").write_bytes(numcodecs.compat.ensure_bytes(chunk))


def read_with_zarr(root: Path) -> None:
    arrays = dict(zarr.open_group(root, mode="r").arrays())
    assert len(arrays) == sum(path.is_dir() for path in root.iterdir()), f"{root} has only {list(arrays)}"
    for name, array in arrays.items():
        got = [float(value) for value in np.asarray(array[:])]
        assert got == VALUES.tolist(), f"{root}/{name} is {got}"


def read_with_gdal(root: Path) -> None:
    info = subprocess.run([PROGRAMS / "gdalmdiminfo", "-detailed", root], check=True, capture_output=True).stdout
    (array,) = json.loads(info)["arrays"].values()
    assert array["values"] == VALUES.tolist(), f"{root} is {array}"


def main() -> None:
    warnings.simplefilter("ignore")
    root = Path(sys.argv[2])
    if sys.argv[1] == "write":
        write_with_netcdf(root)
        write_with_numcodecs(root / "numcodecs")
        return
    for path in root.iterdir():
        (read_with_gdal if path.name.startswith("gdal") else read_with_zarr)(path)


if __name__ == "__main__":
    main()
