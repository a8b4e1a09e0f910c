"""Exchanges streams of the bytes-to-bytes codecs with numcodecs.

bytes_codecs.py vectors > bytes_codecs.json   small streams that the tests decode
bytes_codecs.py exchange FILE                 checks the streams in FILE, which has the
                                              same form, and prints numcodecs' own
"""

import base64
import json
import lzma
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np

Config = dict[str, Any]


def configs() -> Iterator[Config]:
    for name in numcodecs.blosc.list_compressors():
        for shuffle in (0, 1, 2):
            yield {"id": "blosc", "cname": name, "clevel": 5, "shuffle": shuffle}
    for shuffle in (-1, 2):
        yield {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": shuffle, "blocksize": 512}
    for name in ("blosclz", "lz4", "lz4hc", "zlib"):
        for level in (1, 9):
            yield {"id": "blosc", "cname": name, "clevel": level, "shuffle": 1}
    yield {"id": "blosc", "clevel": 0}
    for level in (-3, 0, 1, 7):
        yield {"id": "zstd", "level": level, "checksum": level % 2 == 0}
    for level in (0, 1, 5, 9):
        yield {"id": "gzip", "level": level}
    yield {"id": "zlib", "level": -1}
    yield {"id": "zlib"}
    yield {"id": "lz4"}
    yield {"id": "lz4", "acceleration": 8}
    yield {"id": "bz2", "level": 1}
    for name in ("crc32", "crc32c", "adler32"):
        yield {"id": name}
        for location in ("start", "end"):
            yield {"id": name, "location": location}
    yield {"id": "fletcher32"}
    yield {"id": "jenkins_lookup3", "initval": 0, "prefix": None}
    yield {"id": "jenkins_lookup3", "initval": 4000000000}
    yield {"id": "base64"}
    for size in (1, 2, 4):
        yield {"id": "shuffle", "elementsize": size}
    delta = {"id": lzma.FILTER_DELTA, "dist": 4}
    lzma1 = {"id": lzma.FILTER_LZMA1, "lc": 1, "lp": 2, "pb": 0}
    lzma2 = {"id": lzma.FILTER_LZMA2, "dict_size": 4096}
    yield {"id": "lzma", "format": 1, "check": -1, "preset": None, "filters": None}
    for check in (lzma.CHECK_NONE, lzma.CHECK_CRC32, lzma.CHECK_SHA256):
        yield {"id": "lzma", "check": check, "preset": 1 | lzma.PRESET_EXTREME}
    yield {"id": "lzma", "filters": [delta, {"id": lzma.FILTER_DELTA}, lzma2]}
    yield {"id": "lzma", "format": lzma.FORMAT_ALONE, "preset": 1}
    yield {"id": "lzma", "format": lzma.FORMAT_ALONE, "filters": [lzma1]}
    for filters in ([lzma1], [delta, lzma1], [lzma2], [delta, lzma2]):
        yield {"id": "lzma", "format": lzma.FORMAT_RAW, "filters": filters}


def text(data: Any) -> str:
    return base64.b64encode(bytes(data)).decode()


def encode(config: Config, data: bytes, dtype: str) -> str:
    stream = bytearray(numcodecs.get_codec(config).encode(np.frombuffer(data, dtype)))
    if config["id"] == "gzip":
        stream[4:8] = bytes(4)  # the time of writing
    return text(stream)


def vectors() -> list[dict[str, Any]]:
    rng = np.random.default_rng(1)
    walk = np.repeat(np.cumsum(rng.integers(-2, 3, 48)), 4) + 70000
    inputs = [walk.astype("<u4"), walk[:131].astype("<u2"), walk[:3].astype("u1")]
    return [
        {
            "dtype": array.dtype.str,
            "plain": text(array.tobytes()),
            "streams": [
                {"config": config, "stream": encode(config, array.tobytes(), array.dtype.str)}
                for config in configs()
                if array.nbytes % config.get("elementsize", 1) == 0
            ],
        }
        for array in inputs
    ]


def exchange(inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for item in inputs:
        plain = base64.b64decode(item["plain"])
        for case in item["streams"]:
            codec = numcodecs.get_codec(case["config"])
            if isinstance(codec, numcodecs.LZMA) and codec.format != lzma.FORMAT_RAW:
                codec.filters = None  # The stream names them, and lzma refuses to be told.
            if bytes(codec.decode(base64.b64decode(case["stream"]))) != plain:
                sys.exit(f"{case['config']} decodes {len(plain)} bytes wrongly")
            case["stream"] = encode(case["config"], plain, item["dtype"])
    return inputs


if __name__ == "__main__":
    result = vectors() if sys.argv[1] == "vectors" else exchange(json.loads(Path(sys.argv[2]).read_text()))
    print(json.dumps(result).replace('{"config"', '\n{"config"').replace(", \n", ",\n"))
