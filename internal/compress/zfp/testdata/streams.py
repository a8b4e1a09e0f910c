"""Write zfp streams, and a hash of what the C library decodes each to, as lines of JSON.

usage: streams.py small            the cases of streams.jsonl
       streams.py sweep SEED N     N random cases
       streams.py bench            large fields, with the library's decoding time

It needs imagecodecs, which wraps the library.
"""

import base64
import hashlib
import json
import sys
import time
from typing import Any

import imagecodecs
import numpy as np

TYPES = ["int32", "int64", "float32", "float64"]
MODES = ["reversible", "rate", "precision", "accuracy", "expert"]
KINDS = ["smooth", "bits", "sparse", "tiny", "huge", "small", "ripple", "special"]


def smooth(rng: np.random.Generator, shape: tuple[int, ...]) -> Any:
    waves = sum(np.sin(axis * rng.uniform(0.02, 0.2) + rng.uniform(0, 6)) for axis in np.indices(shape))
    return waves + rng.normal(0, 0.003, shape)


def values(rng: np.random.Generator, kind: str, name: str, shape: tuple[int, ...]) -> Any:
    dtype = np.dtype(name)
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    data = smooth(rng, shape)
    if kind == "bits":
        return np.frombuffer(rng.bytes(data.size * dtype.itemsize), dtype).reshape(shape)
    if kind == "sparse":
        data *= rng.random(shape) < 0.02
    if kind == "ripple":  # only the last coefficients, after the longest runs of zeros
        data = np.prod([np.array([-1, 5, -5, 1])[axis % 4] for axis in np.indices(shape)], axis=0) / 256
    if kind == "special" and dtype.kind == "f":
        data = np.where(rng.random(shape) < 0.1, rng.choice([np.nan, np.inf, -np.inf, -0.0], shape), data)
    if kind == "tiny" and dtype.kind == "f":  # around and among the subnormals
        return (data * float(limits.tiny) * 2.0 ** rng.integers(-limits.nmant, 70)).astype(dtype)
    if kind == "small":
        return np.round(data * 9).astype(dtype)
    return (data * (float(limits.max) / 4.1 if kind == "huge" else 1e5)).astype(dtype)


def level(rng: np.random.Generator, mode: str, data: Any) -> Any:
    if mode == "rate":
        return float(rng.uniform(0.3, rng.choice([4, 70])))
    if mode == "precision":
        return int(rng.integers(0, 65))
    if mode == "accuracy":
        return float(rng.choice([0, 10.0 ** rng.uniform(-8, 7), 2.0 ** rng.uniform(-1074, 1023)]))
    if mode == "expert":
        most = int(rng.integers(1, 22 + 4**data.ndim * rng.choice([0, 2, 70])))
        # imagecodecs takes the exponent as unsigned. The library does not pad a reversible block of zeros.
        exponent = int(rng.choice([-1075, -1074, rng.integers(-30, 20)]))
        least = 1 if exponent == -1075 else int(rng.integers(1, most + 1))
        return least, most, int(rng.integers(1, 65)), exponent % 2**32
    return None


def emit(name: str, data: Any, mode: str, setting: Any, timed: bool = False) -> None:
    # The library underestimates the room that some expert settings need.
    stream = bytes(imagecodecs.zfp_encode(data, setting, mode=mode, out=16 * int(np.prod(np.add(data.shape, 3))) + 50000))
    decoded = imagecodecs.zfp_decode(stream)
    seconds = []
    for _ in range(15 if timed else 0):
        start = time.thread_time()
        imagecodecs.zfp_decode(stream, out=decoded)
        seconds.append(time.thread_time() - start)
    case = {"name": name, "type": data.dtype.name, "shape": data.shape, "mode": mode, "level": np.ravel(setting or 0).tolist()}
    case |= {"stream": base64.b64encode(stream).decode(), "sha256": hashlib.sha256(decoded.tobytes()).hexdigest()}
    print(json.dumps(case | ({"seconds": min(seconds)} if timed else {})))


def sweep(seed: int, count: int, longest: list[int]) -> None:
    rng = np.random.default_rng(seed)
    for i in range(count):
        dims, name, mode, kind = i % 4 + 1, TYPES[i // 4 % 4], MODES[i // 16 % 5], str(rng.choice(KINDS))
        data = values(rng, kind, name, tuple(rng.integers(1, longest[dims - 1] + 1, dims).tolist()))
        emit(f"{i}-{dims}d-{name}-{mode}-{kind}", data, mode, level(rng, mode, data))


def bench() -> None:
    rng = np.random.default_rng(1)
    for shape in [(1 << 18,), (512, 512), (64, 64, 64), (16, 16, 32, 32)]:
        for name in ["float32", "float64", "int32"]:
            data = (smooth(rng, shape) * (1e4 if name == "int32" else 10)).astype(name)
            settings = {"reversible": None} | ({} if name == "int32" else {"accuracy": 1e-2, "rate": 8})
            for mode, setting in settings.items():
                emit(f"{len(shape)}d/{name}/{mode}", data, mode, setting, timed=True)


if __name__ == "__main__":
    if sys.argv[1] == "small":
        sweep(1, 80, [30, 10, 6, 4])
    elif sys.argv[1] == "sweep":
        sweep(int(sys.argv[2]), int(sys.argv[3]), [200, 30, 13, 9])
    else:
        bench()
