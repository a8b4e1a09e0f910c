"""Runs one workload in a peer.

peers.py checksum ARRAY
peers.py run PEER WORKLOAD SOURCE TARGET

WORKLOAD is a file that holds one entry of a suite's list.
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


def parse(selection: str) -> Index:
    index = eval(f"np.s_[{selection}]")  # The text is from workloads.py.
    return np.array(index) if isinstance(index, list) else index


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def run(peer: str, workload_file: str, source: str, target: str) -> dict[str, object]:
    opener: Callable[[str, bool], Any] = open_tensorstore if peer == "tensorstore" else open_zarr
    if peer != "tensorstore":
        import zarr

        if peer == "zarr-fused":
            zarr.config.set({"codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline"})

    def read(array: Any, index: Index) -> Any:
        return array[index].read().result() if peer == "tensorstore" else array[index]

    workload = json.loads(Path(workload_file).read_text())
    wanted = [parse(selection) for selection in workload["Selections"] or []]
    writes = not wanted
    values = read(opener(source, False), ...) if writes else None
    times: list[float] = []
    for _ in sys.stdin:
        if writes:
            shutil.rmtree(target, ignore_errors=True)
            Path(target).mkdir()
            for document in (*Path(source).glob("zarr.json"), *Path(source).glob(".zarray")):
                shutil.copy(document, target)
        start = time.perf_counter()
        array = opener(target if writes else source, workload["Kind"] == "sync")
        if writes:
            array[...] = values
        else:
            for index in wanted:
                read(array, index)
        times.append(time.perf_counter() - start)
        print(flush=True)
    peak = peak_bytes()
    crc = checksum([values] if values is not None else (read(array, index) for index in wanted))
    return {"Seconds": min(times), "Passes": times, "PeakBytes": peak, "Checksum": crc}


def main() -> None:
    command, *args = sys.argv[1:]
    if command == "checksum":
        print(json.dumps({"Checksum": checksum([open_zarr(args[0], False)[...]])}))
    else:
        print(json.dumps(run(*args)))


if __name__ == "__main__":
    main()
