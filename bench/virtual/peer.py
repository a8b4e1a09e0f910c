"""Write the inputs of the benchmark of Icechunk and kerchunk, and time zarr-python with fsspec. Each command prints JSON.

usage: peer.py parquet SET ARCHIVE FILES CHUNKS_PER_FILE CHUNK_BYTES   writes a set of references
       peer.py fields FOLDER MEASURED_DATA [URL]   writes raw values, and with the folder's URL also NetCDF4 files and their sets
       peer.py time SET RAW_VALUES REPEATS         prints the best time to open the set and read its array
"""

import json
import sys
import timeit
import warnings
from pathlib import Path
from typing import Any

import fsspec
import netCDF4
import numpy as np
import pandas as pd
import zarr
from kerchunk.df import refs_to_dataframe
from kerchunk.hdf import SingleHdf5ToZarr

# Chunks are tiles of a large map, or one small map each, as netCDF makes them along an unlimited dimension.
FIELDS = (
    ("Relief", "etopo5.cdf", "ROSE", (256, 256)),
    ("Ocean temperature", "ocean_atlas_subset.nc", "TEMP", (1, 1, 90, 180)),
    ("Winds", "monthly_navy_winds.cdf", "UWND", (1, 73, 144)),
)


def parquet(path: str, archive: str, *sizes: str) -> bool:
    files, per_file, length = map(int, sizes)
    array = {"zarr_format": 2, "shape": [files, per_file * length], "chunks": [1, length], "dtype": "|u1", "order": "C"}
    refs: dict[str, Any] = {
        ".zgroup": json.dumps({"zarr_format": 2}),
        "v/.zarray": json.dumps(array | {"fill_value": 0, "compressor": None, "filters": None}),
    }
    for row in range(files):
        location = f"{archive}day-{row:04}.bin"
        refs.update({f"v/{row}.{i}": [location, i * length, length] for i in range(per_file)})
    pd.set_option("future.infer_string", False)  # fastparquet cannot write the strings of pandas 3.
    refs_to_dataframe(refs, path)
    return True


def write_netcdf(stem: Path, values: Any, chunks: tuple[int, ...], url: str) -> None:
    path = stem.with_suffix(".nc")
    with netCDF4.Dataset(path, "w") as file:
        dimensions = [file.createDimension(f"axis{i}", length).name for i, length in enumerate(values.shape)]
        file.createVariable("v", values.dtype, dimensions, compression="zlib", chunksizes=chunks)[...] = values
    for suffix, target in ((".disk.json", str(path)), (".http.json", url + path.name)):
        with path.open("rb") as file:
            stem.with_suffix(suffix).write_text(json.dumps(SingleHdf5ToZarr(file, target).translate()))


def fields(folder: str, measured: str, url: str = "") -> list[dict[str, Any]]:
    written = []
    for name, source, variable, chunks in FIELDS:
        with netCDF4.Dataset(Path(measured, "usr/share/ferret-vis/data", source)) as file:
            file.set_auto_maskandscale(False)
            values = file[variable][...].astype("<f4")
        stem = Path(folder, variable)
        values.tofile(stem.with_suffix(".raw"))
        if url:
            write_netcdf(stem, values, chunks, url)
        written.append({"name": name, "stem": variable, "shape": values.shape, "chunks": chunks})
    return written


def time(references: str, raw: str, repeats: str) -> float:
    def read() -> Any:
        protocol = "http" if references.startswith("http") else "file"
        options = {"remote_protocol": protocol, "remote_options": {"asynchronous": True} if protocol == "http" else {}}
        files = fsspec.filesystem("reference", fo=references, asynchronous=True, skip_instance_cache=True, **options)
        return zarr.open_array(zarr.storage.FsspecStore(files, read_only=True, path=""), path="v", mode="r", zarr_format=2)[...]

    if np.asarray(read(), "<f4").tobytes() != Path(raw).read_bytes():
        sys.exit("zarr-python's values differ from the input")
    return min(timeit.repeat(read, number=1, repeat=int(repeats)))


def main() -> None:
    warnings.simplefilter("ignore")
    commands: dict[str, Any] = {"parquet": parquet, "fields": fields, "time": time}
    print(json.dumps(commands[sys.argv[1]](*sys.argv[2:])))


if __name__ == "__main__":
    main()
