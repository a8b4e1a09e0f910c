"""Stores of zfp chunks. The C library, which imagecodecs wraps, writes each stream and says what it decodes to.

Promotion to zfp's four types follows the specification of the codec zfp in zarr-extensions.
"""

import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numcodecs
import numpy as np

from elements import JSON, Values, configured
from oddities import LITTLE, Oddity, v2, v3

WAVES = np.sin(np.arange(6 * 50).reshape(6, 50) / 7) * np.arange(1, 7).reshape(6, 1) / 6
FLOATS = (100 * WAVES).astype("<f4")
REVERSIBLE = configured("zfp", mode="reversible")
ZARRS = "https://codec.zarrs.dev/array_to_bytes/"


def stream(data: Values, mode: str = "reversible", level: Any = None) -> tuple[bytes, Values]:
    """Return a stream with a full header, and what it decodes to."""
    chunk = bytes(imagecodecs.zfp_encode(np.ascontiguousarray(data), level, mode=mode))
    return chunk, imagecodecs.zfp_decode(chunk)


def bare(data: Values, mode: str = "reversible", level: Any = None) -> tuple[bytes, Values]:
    """Like stream, without the header. The padding differs from the library's by less than a word."""
    chunk, decoded = stream(data, mode, level)
    number = int.from_bytes(chunk, "little")
    header = 148 if number >> 84 & 0xFFF == 0xFFF else 96
    size = len(chunk) - header // 8
    if mode == "rate":  # There the length matters.
        blocks = int(np.prod(-(-np.array(data.shape) // 4)))
        size = -(-blocks * int(level * 4**data.ndim + 0.5) // 64) * 8
    return (number >> header).to_bytes(size, "little"), decoded


def in_v3(name: str, chunk: bytes, values: Values, *codecs: JSON, data_type: JSON = None) -> Oddity:
    shape = list(values.shape)
    grid = configured("regular", chunk_shape=shape)
    changes = {"shape": shape, "chunk_grid": grid, "data_type": data_type or values.dtype.name, "codecs": codecs}
    return Oddity(f"v3-{name}", v3(chunk, "c" + "/0" * len(shape), **changes), values)


def in_v2(name: str, chunk: bytes, values: Values, compressor: JSON, **changes: JSON) -> Oddity:
    changes = {
        "shape": values.shape,
        "chunks": values.shape,
        "dtype": values.dtype.str,
        "compressor": compressor,
    } | changes
    return Oddity(f"v2-{name}", v2(chunk, ".".join("0" * values.ndim), **changes), values)


def modes() -> Iterator[Oddity]:
    expert = {"minbits": 40, "maxbits": 90, "maxprec": 19, "minexp": 1}
    yield in_v3("zfp-reversible", *bare(FLOATS), REVERSIBLE)
    yield in_v3(
        "zfp-expert", *bare(FLOATS, "expert", list(expert.values())), configured("zfp", mode="expert", **expert)
    )
    yield in_v3(
        "zfp-accuracy", *bare(WAVES, "accuracy", 0.05), configured("zfp", mode="fixed_accuracy", tolerance=0.05)
    )
    yield in_v3("zfp-precision", *bare(FLOATS, "precision", 9), configured("zfp", mode="fixed_precision", precision=9))
    rate = configured("zfp", mode="fixed_rate", rate=2.5)
    for shape in [(300,), (6, 50), (6, 5, 10), (2, 3, 5, 10)]:
        data = FLOATS.reshape(shape)
        yield in_v3(f"zfp-rate-{len(shape)}d", *bare(data, "rate", 2.5), rate)
        if len(shape) != 3:  # zarrs gives a block the bits of 64 values, whatever it has.
            yield in_v3(f"zfp-rate-{len(shape)}d-of-zarrs", *bare(data, "rate", 2.5 * 64 / 4 ** len(shape)), rate)


def promotions() -> Iterator[Oddity]:
    """Each type's whole range, kept exactly, and then so coarsely that some values overshoot it."""
    steps = np.clip(2 * WAVES, -1, 1)
    for mode, planes, codec in [
        ("reversible", None, REVERSIBLE),
        ("precision", 5, configured("zfp", mode="fixed_precision", precision=5)),
    ]:
        for bits in (2, 4, 8, 16):
            half = 1 << (bits - 1)
            centred = np.clip(np.round(steps * half), -half, half - 1).astype("<i4")
            chunk, decoded = bare(centred << (31 - bits), mode, planes)
            kept, size = np.clip(decoded >> (31 - bits), -half, half - 1), max(bits // 8, 1)
            yield in_v3(f"zfp-int{bits}-{mode}", chunk, kept.astype(f"<i{size}"), codec, data_type=f"int{bits}")
            yield in_v3(
                f"zfp-uint{bits}-{mode}", chunk, (kept + half).astype(f"<u{size}"), codec, data_type=f"uint{bits}"
            )
        for size in (4, 8):
            signed = (np.maximum(steps, 0) * 2.0 ** (8 * size - 3)).astype(f"<i{size}")
            chunk, decoded = bare(signed, mode, planes)
            yield in_v3(f"zfp-int{8 * size}-{mode}", chunk, decoded, codec)
            yield in_v3(f"zfp-uint{8 * size}-{mode}", chunk, np.maximum(decoded, 0).astype(f"<u{size}"), codec)
        chunk, decoded = bare(FLOATS.astype("<f2").astype("<f4"), mode, planes)
        yield in_v3(f"zfp-float16-{mode}", chunk, decoded.astype("<f2"), codec)
    chunk, decoded = bare(FLOATS, "precision", 20)
    word = decoded.view("<u4")
    nearest = ((word + 0x7FFF + (word >> 16 & 1)) >> 16).astype("<u2")
    yield in_v3(
        "zfp-bfloat16", chunk, nearest, configured("zfp", mode="fixed_precision", precision=20), data_type="bfloat16"
    )
    ticks = (WAVES * 1e18).astype("<i8")
    yield in_v3("zfp-uint64-top-bit", bare(ticks)[0], ticks.view("<u8"), REVERSIBLE)
    for name in ("numpy.datetime64", "numpy.timedelta64"):
        yield in_v3(f"zfp-{name}", *bare(ticks), REVERSIBLE, data_type=configured(name, unit="ns", scale_factor=1))


def layouts() -> Iterator[Oddity]:
    yield in_v3("zfp-scalar", bare(FLOATS[1, :1])[0], FLOATS[1, :1].reshape(()), REVERSIBLE)
    yield in_v3("zfp-axes-of-one", *bare(FLOATS.reshape(1, 6, 1, 50)), REVERSIBLE)
    yield in_v3("zfp-transposed", bare(FLOATS.T)[0], FLOATS, configured("transpose", order=[1, 0]), REVERSIBLE)
    chunk, six = bare(FLOATS.reshape(6, 5, 10))[0], FLOATS.reshape(6, 1, 5, 1, 10, 1)
    yield in_v3("zfp-squeezed", chunk, six, {"name": "zarrs.squeeze"}, REVERSIBLE)
    yield in_v3("zfp-reshaped", chunk, six, configured("reshape", shape=[[0, 1], [2, 3], [4, 5]]), REVERSIBLE)
    yield Oddity("v3-zfp-six-dimensions", in_v3("", chunk, six, REVERSIBLE).files, error="dimensions")
    first, second = bare(FLOATS[:, :25])[0], bare(FLOATS[:, 25:])[0]
    shard = first + second + struct.pack("<4Q", 0, len(first), len(first), len(second))
    sharding = configured("sharding_indexed", chunk_shape=[6, 25], codecs=[REVERSIBLE], index_codecs=[LITTLE])
    yield in_v3("zfp-in-a-shard", shard, FLOATS, sharding)
    yield in_v3(
        "zfp-before-zstd", numcodecs.Zstd().encode(first), FLOATS[:, :25], REVERSIBLE, configured("zstd", level=0)
    )
    yield in_v3("zfp-as-zarrs.zfp", *bare(FLOATS), configured("zarrs.zfp", mode="reversible"))
    yield in_v3("zfp-by-its-url", *stream(FLOATS), configured(ZARRS + "zfp", mode="reversible", write_header=True))


def with_headers() -> Iterator[Oddity]:
    settings = {"mode": 4, "tolerance": 0.1}
    zfpy, (chunk, decoded) = {"id": "zfpy"} | settings, stream(FLOATS, "accuracy", 0.1)
    yield in_v2("zfpy", chunk, decoded, zfpy)
    yield in_v3("zfpy", chunk, decoded, configured("numcodecs.zfpy", **settings))
    yield in_v3("zfpy-by-its-url", chunk, decoded, configured(ZARRS + "zfpy", **settings))
    # Older versions of numcodecs flatten a chunk, in the order of its memory. zarrs transposes it.
    yield in_v2("zfpy-flattened-order-f", stream(FLOATS.ravel("F"))[0], FLOATS, zfpy, order="F")
    yield in_v2("zfpy-transposed-order-f", stream(FLOATS.T)[0], FLOATS, zfpy, order="F")
    for codec in (
        numcodecs.BitRound(5),
        numcodecs.AsType("<f8", "<f4"),
        numcodecs.FixedScaleOffset(0, 4, "<f4", "<i4"),
    ):
        filtered = codec.encode(FLOATS)
        values = codec.decode(filtered).reshape(FLOATS.shape)
        yield in_v2(f"zfpy-after-{codec.codec_id}", stream(filtered)[0], values, zfpy, filters=[codec.get_config()])
    yield Oddity("v2-zfpy-other-shape", in_v2("", stream(FLOATS.T)[0], FLOATS, zfpy).files, error="shape [50 6]")
    yield Oddity("v2-zfpy-other-type", in_v2("", chunk, decoded.view("<i4"), zfpy).files, error="float32")
    yield Oddity("v2-zfpy-cut-short", in_v2("", chunk[:-9], decoded, zfpy).files, error="ends too early")

    name = "imagecodecs_zfp"
    yield in_v2(name, chunk, decoded, {"id": name, "header": True, "shape": None})
    yield in_v3(name, chunk, decoded, configured(name, header=True))
    yield Oddity(f"v2-{name}-order-f", in_v2("", chunk, decoded, {"id": name}, order="F").files, error="order F")
    short = bytes(imagecodecs.zfp_encode(FLOATS, 0.1, mode="accuracy", header=False))
    yield in_v2(f"{name}-no-header", short, decoded, {"id": name, "header": False, "shape": [6, 50], "dtype": "<f4"})
    yield in_v3(f"{name}-no-header", short, decoded, configured(name, header=False))


def zfp_chunks() -> Iterator[Oddity]:
    for group in (modes, promotions, layouts, with_headers):
        yield from group()
