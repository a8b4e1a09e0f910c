"""Stores that bend the specifications as real writers do, and stores that must be refused.

Each is put together here from NumPy and numcodecs output.
"""

import base64
import bz2
import gzip
import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numcodecs
import numpy as np

from elements import JSON, Values, configured, objects
from pco_streams import PCO
from reference import as_bytes

DROP = object()
LITTLE = configured("bytes", endian="little")
# The first of two chunks is stored, so that a fill value shows in the second.
STORED = (np.arange(6 * 50).reshape(6, 50) % 23 - 4).astype("<i4")
DATA = STORED.tobytes()


@dataclass
class Oddity:
    name: str
    files: dict[str, bytes]
    expected: Values | None = None
    error: str = ""  # what a refusal must name; with expected too, either outcome is right


def text(document: dict[str, Any]) -> bytes:
    return json.dumps({key: value for key, value in document.items() if value is not DROP}, indent=1).encode()


def v3(chunk: bytes = DATA, key: str = "c/0/0", **changes: JSON) -> dict[str, bytes]:
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [8, 50],
        "data_type": "int32",
        "chunk_grid": configured("regular", chunk_shape=[6, 50]),
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": [LITTLE],
    }
    return {"zarr.json": text(document | changes), key: chunk}


def v2(chunk: bytes = DATA, key: str = "0.0", **changes: JSON) -> dict[str, bytes]:
    document = {"zarr_format": 2, "shape": [8, 50], "chunks": [6, 50], "dtype": "<i4", "order": "C"}
    return {".zarray": text(document | {"fill_value": 0, "compressor": None, "filters": None} | changes), key: chunk}


def with_fill(stored: Values, fill: Any) -> Values:
    whole = np.empty((8, 50), stored.dtype)
    whole[:6], whole[6:] = stored, fill
    return whole


PLAIN = with_fill(STORED, 0)


def encoded(codec: str, data: Any = STORED, **config: JSON) -> bytes:
    return as_bytes(numcodecs.get_codec({"id": codec, **config}).encode(data))


def documents() -> Iterator[Oddity]:
    def saved(files: dict[str, bytes], encoding: str, newline: str = "\n") -> dict[str, bytes]:
        name = next(iter(files))
        return files | {name: files[name].decode().replace("\n", newline).encode(encoding)}

    same = {
        "v2-byte-order-mark": saved(v2(), "utf-8-sig"),
        "v3-byte-order-mark-crlf": saved(v3(), "utf-8-sig", "\r\n"),
        "v2-extra-members": v2(_nczarr_array={"dimrefs": ["/y", "/x"], "storage": "chunked"}),
        "v2-filters-empty": v2(filters=[]),
        "v2-filters-absent": v2(filters=DROP),
        "v2-compressor-absent": v2(compressor=DROP),
        "v2-n5-raw-compressor": v2(compressor={"type": "raw"}),
        "v2-separator-empty": v2(dimension_separator={}),
        "v2-filters-empty-object": v2(filters={}),
        "v2-separator-null": v2(dimension_separator=None),
        "v2-attributes-bare-nan": v2() | {".zattrs": b'{"a": NaN, "b": [-Infinity], "c": "NaN"}'},
        "v2-attributes-null": v2() | {".zattrs": b"null"},
        "v2-dimension-names-of-wrong-length": v2() | {".zattrs": b'{"_ARRAY_DIMENSIONS": ["x"]}'},
        "v2-shape-as-floats": v2(shape=[8.0, 50.0], chunks=[6.0, 50.0]),
        "v3-nulls": v3(attributes=None, dimension_names=None, storage_transformers=None),
        "v3-empty-lists": v3(attributes=[], dimension_names=[], storage_transformers=[]),
        "v3-some-dimension-names": v3(dimension_names=[None, "x"]),
        "v3-ignorable-extension": v3(later={"name": "later", "must_understand": False}),
        "v3-key-encoding-as-string": v3(chunk_key_encoding="default"),
        "v3-key-encoding-empty-configuration": v3(chunk_key_encoding=configured("default")),
        "v3-v2-keys-without-separator": v3(key="0.0", chunk_key_encoding={"name": "v2"}),
        "v3-type-as-object": v3(data_type={"name": "int32"}),
        "v3-beside-v2": v2(bytes(len(DATA))) | v3(),
        "v3-stray-files": v3() | {".DS_Store": b"\0", "c/0/0.bak": b"old", "c/9/9": b"?"},
    }
    for name, files in same.items():
        yield Oddity(name, files, PLAIN)
    yield Oddity("v3-utf-16", saved(v3(), "utf-16"), PLAIN, "UTF-16")


def fills() -> Iterator[Oddity]:
    payload = np.array([0x7FC00123], "<u4").view("<f4")[0]
    for name, dtype, v3_type, given, fill in [
        ("absent", "<i4", None, DROP, 0),
        ("number-on-bool", "|b1", "bool", 0, False),
        ("one-on-bool", "|b1", "bool", 1, True),
        ("digits-on-integer", "<i4", "int32", "7", 7),
        ("float-on-integer", "<i4", "int32", -7.0, -7),
        ("exponent-on-integer", "<i8", "int64", 1e18, 10**18),
        ("past-2-to-the-53", "<i8", "int64", 2**62 + 1, 2**62 + 1),
        ("largest-unsigned", "<u8", "uint64", 2**64 - 1, 2**64 - 1),
        ("integer-on-float", "<f8", "float64", -9999, -9999),
        ("digits-on-float", "<f4", "float32", "0.5", 0.5),
        ("netcdf-default", "<f4", "float32", 9.969209968386869e36, 9.969209968386869e36),
        ("negative-zero", "<f4", "float32", -0.0, -0.0),
        ("bare-nan", "<f8", "float64", float("nan"), np.nan),
        ("bare-infinity", "<f4", "float32", float("-inf"), -np.inf),
        ("quoted-infinity", "<f2", "float16", "Infinity", np.inf),
        ("in-a-list", "<i4", None, [-32767], -32767),
        ("empty-object", "<f4", None, {}, 0),
        ("empty-list", "<i4", None, [], 0),
        ("of-zarr-jl", "<c8", "complexf32", {"re": 1.5, "im": -2.0}, 1.5 - 2j),
        ("bit-pattern", "<f4", "float32", "0x7fc00123", payload),
        ("number-on-complex", "<c8", None, 0, 0),
        ("zero-on-text", "<U3", None, 0, ""),
        ("zero-on-ascii", "|S3", None, 0, b""),
        ("empty-on-ascii", "|S3", None, "", b""),
        ("short-base64", "|S3", None, base64.b64encode(b"a").decode(), b"a"),
        ("not-a-time", "<M8[s]", configured("numpy.datetime64", unit="s", scale_factor=1), "NaT", "NaT"),
    ]:
        stored = STORED.astype(dtype)
        yield Oddity("v2-fill-" + name, v2(stored.tobytes(), dtype=dtype, fill_value=given), with_fill(stored, fill))
        if v3_type:
            files = v3(stored.tobytes(), data_type=v3_type, fill_value=given)
            yield Oddity("v3-fill-" + name, files, with_fill(stored, fill))
    nibbles = (STORED % 16).astype("u1")
    files = v2(nibbles.tobytes(), dtype="float4_e2m1fn", fill_value=base64.b64encode(b"\x03").decode())
    yield Oddity("v2-fill-base64-on-float4", files, with_fill(nibbles, 3))
    words = STORED.astype(str).astype(object)
    files = v2(encoded("vlen-utf8", words), dtype="|O", filters=[{"id": "vlen-utf8"}])
    yield Oddity("v2-fill-zero-on-string", files, with_fill(words, ""))
    files = v3(encoded("vlen-utf8", words), data_type="binary", fill_value=[], codecs=[{"name": "vlen-bytes"}])
    yield Oddity("v3-type-binary", files, with_fill(words, ""))


def names() -> Iterator[Oddity]:
    octets = STORED.astype("u1")
    for dtype in ("<u1", ">u1"):
        yield Oddity(f"v2-byte-with-order-{dtype[0] == '<':d}", v2(octets.tobytes(), dtype=dtype), with_fill(octets, 0))
    yield Oddity("v3-codec-as-string", v3(octets.tobytes(), data_type="uint8", codecs=["bytes"]), with_fill(octets, 0))
    yield Oddity("v3-endian-codec", v3(STORED.byteswap().tobytes(), codecs=[configured("endian", endian="big")]), PLAIN)
    for order in "CF":
        files = v3(STORED.tobytes("C" if order == "C" else "F"), codecs=[configured("transpose", order=order), LITTLE])
        yield Oddity("v3-transpose-order-" + order, files, PLAIN)
    checksum = {"name": "https://codec.zarrs.dev/bytes_to_bytes/fletcher32"}
    yield Oddity("v3-zarrs-url", v3(encoded("fletcher32"), codecs=[LITTLE, checksum]), PLAIN)
    labels = objects(["", "a", "é"])[STORED % 3]
    categorize = {"id": "categorize", "labels": ["a", "é"], "dtype": "|O", "astype": "|u1"}
    files = v2((STORED % 3).astype("u1").tobytes(), dtype="|O", filters=[categorize], fill_value=None)
    yield Oddity("v2-categorize-as-object-codec", files, with_fill(labels, ""))
    flags = np.array([0, 1, 2, 255], "u1")[STORED % 4]
    yield Oddity("v2-bool-any-nonzero", v2(flags.tobytes(), dtype="|b1", fill_value=False), with_fill(flags > 0, False))
    nibbles = (STORED % 16 - 8).astype("i1")
    files = v3((nibbles.view("u1") & 0x0F | 0x50).tobytes(), data_type="int4", codecs=[{"name": "bytes"}])
    yield Oddity("v3-int4-upper-bits", files, with_fill(nibbles, 0))
    mixed = np.zeros(STORED.shape, [("a", ">i4"), ("b", "<f8"), ("c", ">U2")])
    mixed["a"], mixed["b"], mixed["c"] = STORED, STORED / 4, STORED.astype("U2")
    files = v2(mixed.tobytes(), dtype=mixed.dtype.descr, fill_value=None)
    little = mixed.astype(mixed.dtype.newbyteorder("<"))
    yield Oddity("v2-struct-mixed-byte-orders", files, with_fill(little, np.zeros((), little.dtype)))


def zstd_without_size(data: bytes) -> bytes:
    header = struct.pack("<IBB", 0xFD2FB528, 0, 0x20)
    return header + (len(data) << 3 | 1).to_bytes(3, "little") + data


def streams() -> Iterator[Oddity]:
    blosc, zstd = encoded("blosc"), encoded("zstd")
    skippable = struct.pack("<II", 0x184D2A53, 3) + b"abc"
    head, tail = DATA[:501], DATA[501:]
    member = gzip.compress(DATA, mtime=0)
    cases: list[tuple[str, str, bytes, JSON]] = [
        ("zstd-no-settings", "zstd", zstd, {}),
        ("zstd-null-settings", "zstd", zstd, {"level": None, "checksum": None}),
        ("zstd-level-out-of-range", "zstd", zstd, {"level": 99}),
        ("zstd-undeclared-checksum", "zstd", encoded("zstd", checksum=True), {"level": 0, "checksum": False}),
        ("zstd-no-content-size", "zstd", zstd_without_size(DATA), {"level": 0}),
        ("zstd-several-frames", "zstd", encoded("zstd", head) + zstd_without_size(tail), {"level": 0}),
        ("zstd-skippable-frames", "zstd", skippable + zstd + skippable, {"level": 0}),
        ("gzip-several-members", "gzip", gzip.compress(head, mtime=0) + gzip.compress(tail, mtime=0), {"level": 1}),
        ("gzip-with-file-name", "gzip", member[:3] + b"\x08" + member[4:10] + b"0.0\0" + member[10:], {"level": 1}),
        ("gzip-holding-zlib", "gzip", zlib.compress(DATA), {"level": 1}),
        ("gzip-default-level", "gzip", member, {"level": -1}),
        ("gzip-level-in-quotes", "gzip", member, {"level": "4"}),
        ("gzip-zero-padding", "gzip", member + bytes(9), {"level": 1}),
        ("zlib-zero-padding", "zlib", zlib.compress(DATA) + bytes(9), {"level": 1}),
        ("zlib-holding-gzip", "zlib", member, {"level": 1}),
        ("bz2-several-streams", "bz2", bz2.compress(head, 1) + bz2.compress(tail, 1), {"level": 1}),
        ("gzip-extra-setting", "gzip", member, {"level": 5, "useZlib": False}),
        ("blosc-no-settings", "blosc", blosc, {}),
        ("blosc-automatic-shuffle", "blosc", blosc, {"cname": "lz4", "clevel": 5, "shuffle": -1}),
        ("blosc-other-settings", "blosc", blosc, {"cname": "zstd", "clevel": 12, "shuffle": "noshuffle"}),
        ("blosc-null-settings", "blosc", blosc, {"cname": "lz4", "clevel": 5, "typesize": None, "blocksize": None}),
        ("blosc-padding", "blosc", blosc + bytes(16), {"cname": "lz4", "clevel": 5}),
        ("blosc-bit-shuffle-remainder", "blosc", encoded("blosc", shuffle=2, typesize=7, blocksize=504), {}),
    ]
    for name, codec, chunk, config in cases:
        yield Oddity("v2-" + name, v2(chunk, compressor={"id": codec, **config}), PLAIN)
        yield Oddity("v3-" + name, v3(chunk, codecs=[LITTLE, configured(codec, **config)]), PLAIN)
    index = struct.pack("<4Q", 0, 600, 600, 600)
    sharding = configured("sharding_indexed", chunk_shape=[3, 50], codecs=[LITTLE], index_codecs=[LITTLE])
    yield Oddity("v3-shard-without-index-location", v3(DATA + index, codecs=[sharding]), PLAIN)
    twice = with_fill(np.vstack([STORED[:3]] * 2), 0)
    yield Oddity("v3-shard-sharing-a-chunk", v3(DATA[:600] + index[:16] * 2, codecs=[sharding]), twice)


def netcdf_shuffles() -> Iterator[Oddity]:
    """An elementsize of 0 means the type's size to netCDF-C, and no shuffle to numcodecs."""

    def store(size: JSON, **changes: JSON) -> dict[str, bytes]:
        chunk = zlib.compress(encoded("shuffle", elementsize=4))
        return v2(chunk, filters=[{"id": "shuffle", "elementsize": size}], compressor={"id": "zlib"}, **changes)

    mark = {"_nczarr_array": {"storage": "chunked"}}
    yield Oddity("v2-netcdf-shuffle-size-in-quotes", store("4"), PLAIN)
    yield Oddity("v2-netcdf-shuffle-zero-in-quotes", store("0"), PLAIN)
    yield Oddity("v2-netcdf-shuffle-marked-attributes", store(0) | {".zattrs": text(mark)}, PLAIN)
    yield Oddity("v2-netcdf-shuffle-marked-document", store(0, _NCZARR_ARRAY={"storage": "chunked"}), PLAIN)
    yield Oddity("v2-netcdf-shuffle-unmarked", store(0), error="elementsize")
    yield Oddity("v2-shuffle-of-zero-alone", v2(filters=[{"id": "shuffle", "elementsize": 0}]), PLAIN)


def json_chunks() -> Iterator[Oddity]:
    yield Oddity("v2-json2", v2(encoded("json2"), filters=[{"id": "json2"}]), PLAIN)


def pcodec_chunks() -> Iterator[Oddity]:
    """The settings are those of several releases of numcodecs and zarrs. None matters for decoding."""
    pcodec = {"id": "pcodec", "level": 8, "delta_encoding_order": None, "equal_pages_up_to": 262144}
    named = configured("numcodecs.pcodec", mode_spec="auto", delta_spec="try_lookback", paging_spec="equal_pages_up_to")
    bare = configured("pcodec", level=8, int_mult_spec="enabled", float_mult_spec="enabled", max_page_n=262144)
    described = {"id": "imagecodecs_pcodec", "shape": [6, 50], "dtype": "<i4", "level": None, "pagesize": None}
    index = struct.pack("<QQ", 0, len(PCO["ints"]))
    shard = configured("sharding_indexed", chunk_shape=[6, 50], codecs=[named], index_codecs=[LITTLE])
    delta, bitround = {"id": "delta", "dtype": "<i4", "astype": "<i2"}, {"id": "bitround", "keepbits": 9}
    rounded, seconds = (
        configured("numcodecs.bitround", keepbits=9),
        configured("numpy.timedelta64", unit="s", scale_factor=1),
    )
    floats, ticks = PLAIN.astype("<f4"), PLAIN.astype("<i8")
    pairs = configured("regular", chunk_shape=[6, 25])
    for name, files, expected in [
        ("v2-pcodec", v2(PCO["ints"], compressor=pcodec), PLAIN),
        ("v2-pcodec-filter", v2(zlib.compress(PCO["ints"]), filters=[pcodec], compressor={"id": "zlib"}), PLAIN),
        ("v2-pcodec-order-f", v2(PCO["transposed"], compressor=pcodec, order="F"), PLAIN),
        ("v2-pcodec-delta", v2(PCO["deltas"], filters=[delta], compressor=pcodec), PLAIN),
        ("v2-pcodec-bitround", v2(PCO["bits"], dtype="<f4", filters=[bitround], compressor=pcodec), floats),
        ("v2-pcodec-times", v2(PCO["ticks"], dtype="<M8[s]", compressor=pcodec), ticks),
        ("v2-pcodec-big-endian-times", v2(PCO["swapped ticks"], dtype=">M8[s]", compressor=pcodec), ticks),
        ("v2-pcodec-scalar", v2(PCO["scalar"], "0", shape=[], chunks=[], compressor=pcodec), np.array(STORED[0, 0])),
        ("v3-pcodec", v3(PCO["ints"], codecs=[named]), PLAIN),
        ("v3-pcodec-unprefixed", v3(PCO["ints"], codecs=[bare]), PLAIN),
        ("v3-pcodec-of-zarrs", v3(PCO["ints"], codecs=["https://codec.zarrs.dev/array_to_bytes/pcodec"]), PLAIN),
        ("v2-pcodec-of-imagecodecs", v2(PCO["ints"], compressor=described), PLAIN),
        ("v3-pcodec-of-imagecodecs", v3(PCO["ints"], codecs=[{"name": "imagecodecs_pcodec"}]), PLAIN),
        ("v3-pcodec-transposed", v3(PCO["transposed"], codecs=[configured("transpose", order=[1, 0]), named]), PLAIN),
        ("v3-pcodec-in-a-shard", v3(PCO["ints"] + index, codecs=[shard]), PLAIN),
        ("v3-pcodec-bitround", v3(PCO["bits"], data_type="float32", codecs=[rounded, named]), floats),
        ("v3-pcodec-bitround-as-floats", v3(PCO["floats"], data_type="float32", codecs=[rounded, named]), floats),
        ("v3-pcodec-times", v3(PCO["ticks"], data_type=seconds, codecs=[named]), ticks),
        (
            "v3-pcodec-complex",
            v3(
                PCO["floats"], shape=[8, 25], chunk_grid=pairs, data_type="complex64", fill_value=[0, 0], codecs=[named]
            ),
            floats.view("<c8"),
        ),
    ]:
        yield Oddity(name, files, expected)


def shapes() -> Iterator[Oddity]:
    empty = np.zeros((0, 50), "<i4")
    yield Oddity("v2-chunk-length-zero", {".zarray": v2(shape=[0, 50], chunks=[0, 50])[".zarray"]}, empty)
    files = v3(shape=[0, 50], chunk_grid=configured("regular", chunk_shape=[0, 50]))
    yield Oddity("v3-chunk-length-zero", {"zarr.json": files["zarr.json"]}, empty)
    yield Oddity("v2-undeclared-nested-keys", v2(key="0/0"), PLAIN, "separator")


def refusals() -> Iterator[Oddity]:
    inner = configured("sharding_indexed", chunk_shape=[3, 50], codecs=[LITTLE, "frobnicate"], index_codecs=[LITTLE])
    for name, files, error in [
        ("v3-unknown-codec", v3(codecs=[LITTLE, {"name": "frobnicate"}]), "frobnicate"),
        ("v3-unknown-codec-in-a-shard", v3(codecs=[inner]), "frobnicate"),
        ("v3-no-serializer", v3(gzip.compress(DATA, mtime=0), codecs=[configured("gzip", level=1)]), "bytes"),
        ("v3-unknown-type", v3(data_type="int33"), "int33"),
        ("v3-unknown-member", v3(later={"name": "x"}), "later"),
        ("v3-unknown-grid", v3(chunk_grid=configured("hexagonal", chunk_shape=[6, 50])), "hexagonal"),
        ("v3-unknown-key-encoding", v3(chunk_key_encoding={"name": "morton"}), "morton"),
        ("v3-storage-transformer", v3(storage_transformers=[{"name": "manifest"}]), "manifest"),
        ("v2-unknown-compressor", v2(compressor={"id": "frobnicate"}), "frobnicate"),
        ("v2-unknown-filter", v2(filters=[{"id": "frobnicate"}]), "frobnicate"),
        ("v2-unknown-type", v2(dtype="<f16"), "f16"),
        ("v2-pickle", v2(dtype="|O", filters=[{"id": "pickle", "protocol": 5}]), "pickle"),
    ]:
        yield Oddity(name, files, error=error)


def oddities() -> Iterator[Oddity]:
    for group in (documents, fills, names, streams, netcdf_shuffles, json_chunks, pcodec_chunks, shapes, refusals):
        yield from group()
