"""Writes seeded reference sets over a file of random bytes, with what fsspec reads from each.

    make_sets.py FOLDER SEED all|few

FOLDER/expected.json names the sets, and has the CRC-32 of each chunk. The folder "sets" beside this
script was made with seed 1 and "few".
"""

import base64
import gzip
import itertools
import json
import math
import os
import random
import shutil
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastparquet
import numcodecs
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import ujson
from fsspec.implementations.reference import LazyReferenceMapper, ReferenceFileSystem

TARGETS = ["targets/a.bin", "targets/b %20#.bin", "targets/whole.bin"]
TARGET_BYTES = 2000


def make_references(rng: random.Random, few: bool) -> dict[str, Any]:
    """Arrays whose chunks are ranges, whole files, inline text, inline binary, or missing."""
    refs: dict[str, Any] = {".zgroup": '{"zarr_format":2}', "g/.zgroup": '{"zarr_format":2}'}
    refs[".zattrs"] = json.dumps({"title": 'a "set" \\ é', "missing": math.nan})
    arrays: dict[str, tuple[list[int], list[int], str]] = {
        "g/mixed": ([5, 5, 7], [1, 2, 2], "rrrwtbm"),
        "inline": ([3], [1], "tb"),
        "scalar": ([], [], "r"),
        "empty": ([0, 4], [1, 2], "r"),
        "unwritten": ([4], [2], "m"),
    }
    if not few:
        arrays["ranges"] = ([rng.randint(20, 30), 9], [1, 2], "r")
        arrays["sparse"] = ([rng.randint(200, 300)], [1], "m" * 60 + "r")
    for name, (shape, chunks, kinds) in arrays.items():
        refs[f"{name}/.zarray"] = json.dumps({
            "zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": "<f4", "fill_value": "NaN",
            "order": rng.choice("CF"), "compressor": None, "filters": None,
        })  # fmt: skip
        counts = [math.ceil(n / c) for n, c in zip(shape, chunks, strict=True)] or [1]
        for index in itertools.product(*map(range, counts)):
            key = f"{name}/{'.'.join(map(str, index))}"
            match rng.choice(kinds):
                case "r":
                    refs[key] = [rng.choice(TARGETS[:2]), rng.randrange(TARGET_BYTES - 99), rng.randint(1, 99)]
                case "w":
                    refs[key] = [TARGETS[2]]
                case "t":
                    refs[key] = "".join(rng.choices('ab\0\n"\\/é😀', k=rng.randint(1, 9)))
                case "b":
                    refs[key] = "base64:" + base64.b64encode(rng.randbytes(rng.randint(1, 9))).decode()
    return refs


def write_json_sets(refs: dict[str, Any]) -> list[str]:
    v1 = {"refs": refs, "version": 1}
    objects = {k: json.loads(v) if "/.z" in "/" + k else v for k, v in refs.items()}
    templated = {k: [v[0].replace("targets", "{{u}}"), *v[1:]] if isinstance(v, list) else v for k, v in refs.items()}
    files = {
        "v0.json": json.dumps(objects, indent=1, ensure_ascii=False).encode(),
        "v1.json": ujson.dumps(v1).encode(),
        "templates.json": json.dumps({"version": 1, "refs": templated, "templates": {"u": "targets"}}).encode(),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    Path("v1.json.zst").write_bytes(numcodecs.Zstd().encode(files["v1.json"]))
    Path("v1.json.gz").write_bytes(gzip.compress(files["v1.json"], mtime=0))
    return list(files)


def write_parquet_set(name: str, refs: dict[str, Any], record_size: int, engine: str, threshold: int) -> None:
    out = LazyReferenceMapper.create(name, record_size=record_size, engine=engine, categorical_threshold=threshold)
    for key in sorted(refs):
        out[key] = refs[key]
    out.flush()


def rewrite(source: str, name: str, write: Callable[[Any, str], None]) -> None:
    """Copies a set, with each file's table written anew."""
    shutil.copytree(source, name)
    for file in Path(name).rglob("refs.*.parq"):
        write(pq.read_table(file).replace_schema_metadata(), str(file))


def with_pyarrow(**options: Any) -> Callable[[Any, str], None]:
    return lambda table, file: pq.write_table(table, file, **options)


def with_fastparquet(**options: Any) -> Callable[[Any, str], None]:
    def write(table: Any, file: str) -> None:
        frame = table.to_pandas().astype({"path": object, "raw": object})
        fastparquet.write(file, frame, object_encoding={"raw": "bytes", "path": "utf8"}, **options)

    return write


def write_deltas(table: Any, file: str) -> None:
    table = table.set_column(3, "raw", table["raw"].cast(pa.binary()))
    encodings = {"offset": "DELTA_BINARY_PACKED", "size": "DELTA_BINARY_PACKED", "raw": "DELTA_LENGTH_BYTE_ARRAY"}
    pq.write_table(table, file, compression="none", use_dictionary=False, column_encoding=encodings)


def write_narrow(table: Any, file: str) -> None:
    """32-bit integers, and only the columns in use."""
    for at, column in (1, "offset"), (2, "size"):
        table = table.set_column(at, column, table[column].cast(pa.int32()))
    if table["raw"].null_count == len(table):
        table = table.drop_columns("raw")
    elif table["path"].null_count == len(table):
        table = table.select(["raw"])
    encodings = {"size": "DELTA_BINARY_PACKED"} if "size" in table.column_names else {}
    pq.write_table(table, file, use_dictionary=False, column_encoding=encodings)


def write_parquet_sets(rng: random.Random, refs: dict[str, Any], few: bool) -> list[str]:
    size = 37 if few else rng.randint(30, 70)
    write_parquet_set("fastparquet.parq", refs, size, "fastparquet", 2)
    write_parquet_set("pyarrow.parq", refs, size, "pyarrow", 10**6)
    writers = {
        "pages_v2": with_pyarrow(data_page_version="2.0", row_group_size=16, write_page_checksum=True),
        "deltas": write_deltas,
    }
    if not few:
        write_parquet_set("fastparquet_padded.parq", refs, 10_000, "fastparquet", 10)
        write_parquet_set("categorical.parq", refs, size, "pyarrow", 1)
        writers |= {
            "narrow": write_narrow,
            "small_pages": with_pyarrow(data_page_size=40, write_batch_size=5, dictionary_pagesize_limit=40),
            "format_1": with_pyarrow(version="1.0"),
            "fastparquet_groups": with_fastparquet(row_group_offsets=11),
        }
        for codec in "gzip", "brotli", "lz4", "snappy":
            writers[f"pyarrow_{codec}"] = with_pyarrow(compression=codec)
            writers[f"fastparquet_{codec}"] = with_fastparquet(compression=codec.upper())
    for name, write in writers.items():
        rewrite("pyarrow.parq", name + ".parq", write)
    return sorted(str(folder) for folder in Path().glob("*.parq"))


def read_with_fsspec(name: str, keys: list[str]) -> dict[str, int]:
    fs = ReferenceFileSystem(name, remote_protocol="file", skip_instance_cache=True)
    if name.endswith(".parq") and not name.startswith("fastparquet"):
        fs.references = LazyReferenceMapper(name, engine="pyarrow")
    return {key: zlib.crc32(fs.cat_file(key)) for key in keys}


def main() -> None:
    folder, rng, few = Path(sys.argv[1]), random.Random(int(sys.argv[2])), sys.argv[3] == "few"
    pd.set_option("future.infer_string", False)  # fastparquet cannot write the strings of pandas 3.
    (folder / "targets").mkdir(parents=True)
    os.chdir(folder)  # fsspec resolves relative references from the working directory.
    for target in TARGETS:
        Path(target).write_bytes(rng.randbytes(TARGET_BYTES if target != TARGETS[2] else 24))
    refs = make_references(rng, few)
    keys = [key for key in refs if "/.z" not in "/" + key]
    names = write_json_sets(refs) + write_parquet_sets(rng, refs, few)
    chunks = read_with_fsspec(names[0], keys)
    for name in names[1:]:
        assert read_with_fsspec(name, keys) == chunks, name
    Path("expected.json").write_text(json.dumps({"sets": [*names, "v1.json.zst", "v1.json.gz"], "chunks": chunks}))


if __name__ == "__main__":
    main()
