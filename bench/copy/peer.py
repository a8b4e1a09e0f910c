"""Copies an array with TensorStore to given metadata, and prints the best time in seconds."""

import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import tensorstore as ts


def spec(path: str) -> dict[str, Any]:
    return {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": path},
        "context": {"file_io_sync": False},
    }


def copy(source: str, metadata: dict[str, Any], path: str, transaction: bool) -> float:
    shutil.rmtree(path, ignore_errors=True)
    start = time.perf_counter()
    src = ts.open(spec(source), read=True).result()
    dst = ts.open({**spec(path), "metadata": metadata}, create=True).result()
    if transaction:
        with ts.Transaction() as txn:
            dst.with_transaction(txn).write(src).result()
    else:
        dst.write(src).result()
    return time.perf_counter() - start


def main() -> None:
    source, document, path = sys.argv[1:]
    metadata = json.loads(Path(document).read_text())
    # A transaction spares rewriting an object that several chunks of the source fall in.
    # TensorStore gets whichever way is faster.
    print(min(copy(source, metadata, path, transaction) for transaction in (False, True)))


if __name__ == "__main__":
    main()
