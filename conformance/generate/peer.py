"""Write and read arrays with zarr-python or TensorStore.

usage: peer.py zarr-python|tensorstore JOBS.json

A job has a "path" and a "format". With a "document" the peer first creates that array,
and writes the raw elements in the file "values" to "region". It then reads the array, or its
"window". The output is a list with, for each job, "sha256" and "shape" or else "error".
"""

import hashlib
import json
import struct
import sys
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np


def open_zarr(job: dict[str, Any]) -> Any:
    import zarr

    zarr.config.set({"array.rectilinear_chunks": True})
    if "document" in job:
        name = "zarr.json" if job["format"] == 3 else ".zarray"
        Path(job["path"]).mkdir(parents=True)
        Path(job["path"], name).write_text(json.dumps(job["document"]))
        # Saving replaces that document with the one zarr-python makes of it.
        zarr.open_array(job["path"], mode="r+", zarr_format=job["format"]).update_attributes({})
    return zarr.open_array(job["path"], mode="r+" if "document" in job else "r", zarr_format=job["format"])


def open_tensorstore(job: dict[str, Any]) -> Any:
    import tensorstore

    spec: dict[str, Any] = {
        "driver": "zarr3" if job["format"] == 3 else "zarr",
        "kvstore": {"driver": "file", "path": job["path"]},
        "context": {"file_io_sync": False},
    }
    if "document" in job:
        spec |= {"metadata": job["document"], "create": True}
    return tensorstore.open(spec).result()


def from_raw(data: bytes, dtype: np.dtype[Any]) -> Any:
    if dtype.name in ("int2", "int4"):
        return np.frombuffer(data, "i1").astype(dtype)
    if dtype.kind not in "OT":
        return np.frombuffer(data, dtype.newbyteorder("<") if dtype.isbuiltin != 2 else dtype)
    items, at = [], 0
    while at < len(data):
        end = at + 4 + struct.unpack_from("<I", data, at)[0]
        items.append(data[at + 4 : end].decode() if dtype.kind == "T" else data[at + 4 : end])
        at = end
    return np.array(items, dtype)


def to_raw(values: Any) -> bytes:
    if values.dtype.kind in "OT":
        items = (item.encode() if isinstance(item, str) else bytes(item) for item in values.flat)
        return b"".join(struct.pack("<I", len(item)) + item for item in items)
    if values.dtype.name in ("int2", "int4"):
        values = values.astype("i1")
    elif values.dtype.isbuiltin != 2:
        values = values.astype(values.dtype.newbyteorder("<"))
    return bytes(values.tobytes())


def run(peer: str, job: dict[str, Any]) -> dict[str, Any]:
    array = open_zarr(job) if peer == "zarr-python" else open_tensorstore(job)
    dtype = array.dtype if peer == "zarr-python" else array.dtype.numpy_dtype
    if job.get("region") is not None:
        values = from_raw(Path(job["values"]).read_bytes(), dtype)
        region = tuple(slice(*span) for span in job["region"])
        array[region or ...] = values.reshape([stop - start for start, stop in job["region"]])
    window = array[tuple(slice(*span) for span in job.get("window") or []) or ...]
    whole = np.asarray(window, dtype) if peer == "zarr-python" else window.read().result()
    return {"sha256": hashlib.sha256(to_raw(whole)).hexdigest(), "shape": list(whole.shape)}


def main() -> None:
    warnings.simplefilter("ignore")
    peer, results = sys.argv[1], []
    for job in json.loads(Path(sys.argv[2]).read_text()):
        try:
            results.append(run(peer, job))
        except ModuleNotFoundError:
            raise
        except Exception as error:  # noqa: BLE001 - whatever a peer raises is its answer
            results.append({"error": f"{type(error).__name__}: {error}".replace(job["path"], "")})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    # Otherwise every gzip header holds the time.
    with mock.patch("gzip.time", mock.Mock(time=lambda: 0)):
        main()
