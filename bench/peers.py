"""Makes the benchmark's data, and runs one workload in a peer.

peers.py make DIR
peers.py checksum ARRAY
peers.py run PEER KIND SOURCE TARGET PICKS

A run makes one pass for each line of its input, and answers each with a line.
"""

import json
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
from numpy.typing import NDArray

Index = Any  # Whatever goes between square brackets.


def make(root: Path) -> None:
    import numcodecs
    import zarr
    from zarr.codecs import BloscCodec, GzipCodec, ZstdCodec

    def store(name: str, data: NDArray[Any], **layout: object) -> None:
        if not (root / name).exists():
            zarr.create_array(root / "partial", data=data, overwrite=True, **layout)
            (root / "partial").rename(root / name)

    rng = np.random.default_rng(1)
    zstd = ZstdCodec(level=3)

    depth, row, column = np.ogrid[:512, :512, :1024]
    cube = ((depth**3 + row**2 // 32 + column) % 2**16).astype(np.uint16)
    store("cube-raw", cube, chunks=(256, 256, 256), compressors=None)
    store("cube-zstd", cube, chunks=(256, 256, 256), compressors=zstd)
    store("cube-shard", cube, chunks=(64, 64, 64), shards=(256, 256, 256), compressors=zstd)

    hour, lat, lon = np.ogrid[:240, :360, :720]
    smooth = 280 + 25 * np.cos((lat - 180) / 115) + 5 * np.sin(lon / 40 + hour / 9)
    field = (np.round(64 * (smooth + rng.normal(0, 0.3, smooth.shape))) / 64).astype(np.float32)
    day = (24, 180, 360)
    store("field-blosc", field, chunks=day, zarr_format=2, compressors=numcodecs.Blosc("lz4", 5, 1))
    store("field-bitshuffle", field, chunks=day, compressors=BloscCodec(cname="zstd", clevel=3, shuffle="bitshuffle"))
    store("field-gzip", field, chunks=day, compressors=GzipCodec(level=5))
    store("tiles", field.ravel()[: 2**24].reshape(4096, 4096), chunks=(32, 32), compressors=zstd)

    vectors = rng.normal(size=(2**18, 256)).astype(np.float16).astype(np.float32)
    store("vectors-zstd", vectors, chunks=(16, 256), shards=(16384, 256), compressors=zstd)
    store("vectors-raw", vectors, chunks=(4096, 256), compressors=None)

    picks = {
        "windows": rng.integers(0, [448, 448, 960], (200, 3)),
        "series": rng.integers(0, [360, 720], (20, 2)),
        "batches": rng.integers(0, 2**18, (20, 256)),
        "row": rng.integers(0, 2**18, 2000),
    }

    words = ["".join(map(chr, rng.integers(97, 123, n))) for n in rng.integers(2, 10, 5000)]
    captions = [" ".join(words[i] for i in drawn) for drawn in rng.integers(0, 5000, (2**20, 6)).tolist()]
    store("strings", np.array(captions, dtype=np.dtypes.StringDType()), chunks=(16384,), compressors=zstd)
    (root / "picks.json").write_text(json.dumps({kind: drawn.tolist() for kind, drawn in picks.items()}))


def checksum(results: Iterable[NDArray[Any]]) -> int:
    crc = 0
    for result in results:
        if result.dtype.kind in "TO":
            crc = zlib.crc32("".join(text + "\n" for text in result.tolist()).encode(), crc)
        else:
            crc = zlib.crc32(np.ascontiguousarray(result).data, crc)
    return crc


def open_tensorstore(location: str, sync: bool) -> Any:
    import tensorstore as ts

    url = urlsplit(location)
    kvstore: dict[str, object] = {"driver": "file", "path": location}
    if url.scheme == "s3":
        query = parse_qs(url.query)
        kvstore = {
            "driver": "s3",
            "bucket": url.netloc,
            "path": url.path.strip("/") + "/",
            "endpoint": query["endpoint"][0],
            "aws_region": query["region"][0],
            "aws_credentials": {"type": "environment"},
        }
    driver = "zarr" if Path(location, ".zarray").exists() else "zarr3"
    context = ts.Context({"file_io_sync": sync})
    return ts.open({"driver": driver, "kvstore": kvstore}, recheck_cached_metadata="open", context=context).result()


def open_zarr(location: str, _sync: bool) -> Any:
    import zarr

    return zarr.open_array(location, mode="r+")


def indexes(kind: str, picks: dict[str, Any]) -> list[Index]:
    if kind == "windows":
        return [tuple(slice(start, start + 64) for start in corner) for corner in picks[kind]]
    if kind == "series":
        return [(slice(None), lat, lon) for lat, lon in picks[kind]]
    if kind == "batches":
        return [np.array(rows) for rows in picks[kind]]
    return list(picks["row"]) if kind == "row" else [...]


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def run(peer: str, kind: str, source: str, target: str, picks: str) -> dict[str, float]:
    opener: Callable[[str, bool], Any] = open_tensorstore if peer == "tensorstore" else open_zarr
    if peer != "tensorstore":
        import zarr

        if peer == "zarr-fused":
            zarr.config.set({"codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline"})

    def read(array: Any, index: Index) -> Any:
        return array[index].read().result() if peer == "tensorstore" else array[index]

    wanted = indexes(kind, json.loads(Path(picks).read_text()))
    writes = kind in ("write", "sync")
    values = read(opener(source, False), ...) if writes else None
    times: list[float] = []
    for _ in sys.stdin:
        if writes:
            shutil.rmtree(target, ignore_errors=True)
            Path(target).mkdir()
            for document in (*Path(source).glob("zarr.json"), *Path(source).glob(".zarray")):
                shutil.copy(document, target)
        start = time.perf_counter()
        array = opener(target if writes else source, kind == "sync")
        if writes:
            array[...] = values
        else:
            for index in wanted:
                read(array, index)
        times.append(time.perf_counter() - start)
        print(flush=True)
    peak = peak_bytes()
    crc = checksum([values] if values is not None else (read(array, index) for index in wanted))
    return {"Seconds": min(times), "PeakBytes": peak, "Checksum": crc}


def main() -> None:
    command, *args = sys.argv[1:]
    if command == "make":
        make(Path(args[0]))
    elif command == "checksum":
        print(json.dumps({"Checksum": checksum([open_zarr(args[0], False)[...]])}))
    else:
        peer, kind, source, target, picks = args
        print(json.dumps(run(peer, kind, source, target, picks)))


if __name__ == "__main__":
    main()
