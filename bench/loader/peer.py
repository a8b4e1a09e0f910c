"""Time TensorStore on the batches that the Go program lists.

usage: peer.py SPLIT_FOLDER BATCHES.json IN_FLIGHT REPEATS
Prints the best time in seconds and the CRC-32 of the values, as JSON.
"""

import json
import sys
import time
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

# TensorStore is timed without a cache and with one, which also holds its shard indexes.
CACHE_BYTES = (0, 64 << 20)


def read(folder: Path, batches: list[Any], in_flight: int, cache_bytes: int) -> Iterator[Any]:
    """Yield each batch's images and then its labels, reading ahead as the loader does."""
    context = ts.Context({"cache_pool": {"total_bytes_limit": cache_bytes}})
    columns = [
        ts.open(
            {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(folder / name)}},
            context=context,
            recheck_cached="open",
        ).result()
        for name in ("image", "label")
    ]
    pending: deque[Any] = deque()
    for rows in batches:
        pending.extend(column[rows].read() for column in columns)
        while len(pending) > in_flight * len(columns):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def main() -> None:
    folder, in_flight, repeats = Path(sys.argv[1]), int(sys.argv[3]), int(sys.argv[4])
    batches = [np.array(rows) for rows in json.loads(Path(sys.argv[2]).read_text())]
    checksum = 0
    for values in read(folder, batches, in_flight, 0):
        checksum = zlib.crc32(values.tobytes(), checksum)
    times = []
    for cache_bytes in CACHE_BYTES * repeats:
        start = time.perf_counter()
        deque(read(folder, batches, in_flight, cache_bytes), maxlen=0)
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(times), "checksum": checksum}))


if __name__ == "__main__":
    main()
