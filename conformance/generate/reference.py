"""A plain encoder made from the specifications, for what neither peer can write.

Compressors and numcodecs' filters are the real libraries. Both peers are given its
output for every case, so it is checked wherever one of them has the feature.
"""

import itertools
import json
import math
import struct
from dataclasses import replace
from typing import Any

import numcodecs
import numpy as np

from elements import JSON, TYPES, Element, Values, raw
from snappy_blosc import snappy_frame

ABSENT = (1 << 64) - 1


def numcodec(name: str, config: JSON) -> Any:
    return numcodecs.get_codec({"id": name.removeprefix("numcodecs."), **config})


def round_bits(values: Values, element: Element, keep: int) -> Values:
    """Round to nearest, ties to even, by arithmetic and not by masks."""

    def rounded(number: Any) -> Any:
        if element.kind in ("float", "complex"):
            if not math.isfinite(number):
                return float(number)
            fraction, exponent = math.frexp(float(number))
            return math.ldexp(round(fraction * 2 ** (keep + 1)), exponent - keep - 1)
        if number == -(1 << 63):
            return number
        step = 1 << max(0, int(number).bit_length() - keep)
        assert number % step * 2 != step, "a tie"
        return round(number / step) * step

    return element.from_numbers([rounded(n) for n in element.to_numbers(values)]).reshape(values.shape)


def cast_value(values: Values, source: Element, target: Element, config: JSON) -> Values:
    numbers = source.to_numbers(values).astype(float)
    if target.kind != "float":
        roundings: dict[str, Any] = {
            "nearest-even": np.rint,
            "towards-negative": np.floor,
            "nearest-away": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
        }
        numbers = roundings[config.get("rounding", "nearest-even")](numbers)
        low = -(1 << target.bits - 1) if target.kind == "int" else 0
        if config.get("out_of_range") == "clamp":
            numbers = np.clip(numbers, low, low + (1 << target.bits) - 1)
        elif config.get("out_of_range") == "wrap":
            numbers = (numbers - low) % (1 << target.bits) + low
        numbers = numbers.astype(np.int64)
    return target.from_numbers(numbers).reshape(values.shape)


def reshaped(shape: tuple[int, ...], sizes: JSON) -> list[int]:
    return [math.prod(shape[axis] for axis in size) if isinstance(size, list) else size for size in sizes]


def apply_filter(codec: JSON, element: Element, values: Values) -> tuple[Element, Values]:
    name, config = codec["name"], codec.get("configuration", {})
    match name:
        case "transpose":
            return element, values.transpose(config["order"])
        case "reshape":
            return element, values.reshape(reshaped(values.shape, config["shape"]))
        case "bitround":
            return element, round_bits(values, element, config["keepbits"])
        case "scale_offset":
            numbers = element.to_numbers(values)
            offset, scale = np.array([config["offset"], config["scale"]], numbers.dtype)
            return element, element.from_numbers((numbers - offset) * scale).reshape(values.shape)
        case "cast_value":
            target = TYPES[config["data_type"]]
            return target, cast_value(values, element, target, config)
    encoded = numcodec(name, config).encode(values.flatten())
    encoded = encoded if name == "numcodecs.packbits" else encoded.reshape(values.shape)
    return replace(element, held=encoded.dtype), encoded


def pack_bits(values: Values, element: Element, config: JSON) -> bytes:
    first, last = config.get("first_bit", 0), config.get("last_bit", element.bits - 1)
    components = values.flatten().view(f"<u{element.component.itemsize}")
    bits = np.array([int(c) >> bit & 1 for c in components for bit in range(first, last + 1)], "u1")
    packed, padding = (as_bytes(np.packbits(bits, bitorder="little")), bytes([-len(bits) % 8]))
    return {"none": packed, "first_byte": padding + packed, "last_byte": packed + padding}[config["padding_encoding"]]


def through(codecs: list[JSON], element: Element, values: Values) -> Values:
    """Return the values that come back from codecs that may lose precision."""
    for codec in codecs:
        name, config = codec["name"], codec.get("configuration", {})
        if name == "bitround":
            values = apply_filter(codec, element, values)[1]
        elif name == "scale_offset" and element.kind == "float":
            numbers = element.to_numbers(apply_filter(codec, element, values)[1])
            offset, scale = np.array([config["offset"], config["scale"]], numbers.dtype)
            values = element.from_numbers(numbers / scale + offset).reshape(values.shape)
        elif name == "cast_value":
            target, encoded = apply_filter(codec, element, values)
            values = cast_value(encoded, target, element, config)
        elif name == "packbits" and "first_bit" in config:
            values = np.asarray(values >> config["first_bit"] << config["first_bit"])
        elif name.startswith("numcodecs.") and not element.variable:
            library = numcodec(name, config)
            own = config.get("dtype", config.get("decode_dtype", values.dtype))
            decoded = library.decode(library.encode(values.flatten().astype(own)))
            values = decoded.astype(values.dtype).reshape(values.shape)
    return values


def compress(codec: JSON, data: Any) -> bytes:
    name, config = (codec["name"].removeprefix("numcodecs."), dict(codec.get("configuration", {})))
    if name == "blosc":
        size = config.pop("typesize", 1)
        if isinstance(config["shuffle"], str):
            config["shuffle"] = ["noshuffle", "shuffle", "bitshuffle"].index(config["shuffle"])
        if config["cname"] == "snappy":
            return snappy_frame(bytes(data), size, config["shuffle"])
        config["typesize"] = size
    encoded = bytes(numcodec(name, config).encode(data))
    # A gzip header holds the time.
    return encoded[:4] + bytes(4) + encoded[8:] if name == "gzip" else encoded


def cut(values: Values, edges: list[list[int]], fill: Values) -> dict[tuple[int, ...], Values]:
    """Cut an array into padded chunks, leaving out those that hold only the fill value."""
    chunks = {}
    for coords in itertools.product(*(range(len(lengths)) for lengths in edges)):
        starts = [sum(lengths[:i]) for lengths, i in zip(edges, coords, strict=True)]
        shape = [lengths[i] for lengths, i in zip(edges, coords, strict=True)]
        part = values[(*(slice(start, start + n) for start, n in zip(starts, shape, strict=True)), ...)]
        chunk = np.repeat(fill, math.prod(shape)).reshape(shape)
        chunk[(*map(slice, part.shape), ...)] = part
        if raw(chunk) != raw(fill) * chunk.size:
            chunks[coords] = chunk
    return chunks


def shard(values: Values, element: Element, fill: Values, config: JSON) -> bytes:
    edges = [[n] * (total // n) for total, n in zip(values.shape, config["chunk_shape"], strict=True)]
    index = np.full([*map(len, edges), 2], ABSENT, "<u8")

    def encoded_index() -> bytes:
        return encode(config["index_codecs"], TYPES["uint64"], index, np.zeros(1, "<u8"))

    at_start = config["index_location"] == "start"
    base, body = len(encoded_index()) if at_start else 0, b"\xee"
    # Inner chunks may come in any order, with gaps between them.
    for coords, chunk in reversed(cut(values, edges, fill).items()):
        data = encode(config["codecs"], element, chunk, fill)
        index[coords] = base + len(body), len(data)
        body += data
    return encoded_index() + body if at_start else body + encoded_index()


def encode(codecs: list[JSON], element: Element, values: Values, fill: Values) -> bytes:
    """Run a v3 chain over one chunk."""
    codec, rest = codecs[0], codecs[1:]
    config = codec.get("configuration", {})
    match codec["name"]:
        case "bytes":
            data = as_bytes(values.byteswap() if config["endian"] == "big" else values)
        case "packbits":
            data = pack_bits(values, element, config)
        case "vlen-utf8" | "vlen-bytes":
            data = struct.pack("<I", values.size) + raw(values)
        case "sharding_indexed":
            data = shard(values, element, fill, config)
        case name:
            if name not in ("transpose", "reshape"):
                fill = apply_filter(codec, element, fill)[1]
            return encode(rest, *apply_filter(codec, element, values), fill)
    for codec in rest:
        data = compress(codec, data)
    return data


def encode_v2(document: JSON, values: Values, big: bool) -> bytes:
    data: Any = values.flatten(document["order"])
    if big:
        data = data.astype(data.dtype.newbyteorder(">"))
    for config in filter(None, [*(document["filters"] or []), document["compressor"]]):
        settings = {key: value for key, value in config.items() if key != "id"}
        if config["id"] in ("blosc", "gzip"):
            typesize = {"typesize": getattr(data, "itemsize", 1)} if config["id"] == "blosc" else {}
            data = compress({"name": config["id"], "configuration": settings | typesize}, as_bytes(data))
        else:
            data = numcodec(config["id"], settings).encode(data)
    return as_bytes(data)


def as_bytes(data: Any) -> bytes:
    return bytes(data.tobytes() if isinstance(data, np.ndarray) else data)


def store(
    document: JSON, element: Element, values: Values, edges: list[list[int]], fill: Values, big: bool
) -> dict[str, bytes]:
    """Return every object of an array."""
    v2 = document["zarr_format"] == 2
    files = {".zarray" if v2 else "zarr.json": json.dumps(document).encode()}
    for coords, chunk in cut(values, edges, fill).items():
        parts = [str(i) for i in coords]
        if v2:
            files[document["dimension_separator"].join(parts) or "0"] = encode_v2(document, chunk, big)
        else:
            keys = document["chunk_key_encoding"]
            parts = ["c", *parts] if keys["name"] == "default" else parts or ["0"]
            files[keys["configuration"]["separator"].join(parts)] = encode(document["codecs"], element, chunk, fill)
    return files
