"""Append "t" to a key in a folder, COUNT times, each by TensorStore's compare-and-swap."""

import sys

import tensorstore as ts


def main(folder: str, key: str, count: int) -> None:
    store = ts.KvStore.open({"driver": "file", "path": folder + "/"}).result()
    while count:
        old = store.read(key).result()
        stamp = store.write(key, old.value + b"t", if_equal=old.stamp.generation).result()
        if stamp.generation:  # It is empty if another writer came first.
            count -= 1


main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
