"""The data types of the fixtures, and sample values for each."""

import base64
import math
import random
import struct
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

JSON: TypeAlias = Any
Values: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Element:
    """A data type. Types that NumPy lacks are held as bit patterns."""

    kind: str
    held: np.dtype[Any]
    v3: JSON = None
    v2: JSON = None
    number: Any = None  # the scalar type that gives one component its value
    bits: int = 0  # of one component

    @property
    def variable(self) -> bool:
        return bool(self.held.kind == "O")

    @property
    def ordered(self) -> bool:
        """Whether the two byte orders differ."""
        return bool(self.held.newbyteorder(">") != self.held.newbyteorder("<"))

    @property
    def component(self) -> np.dtype[Any]:
        if self.held.names and self.kind == "complex":
            return self.held[0]
        return np.dtype(self.number) if self.kind == "complex" else self.held

    def from_numbers(self, numbers: Any) -> Values:
        """Convert numbers; a complex element takes two of them."""
        values: Values = np.asarray(numbers).astype(self.number)
        if self.kind in ("int", "uint", "time"):
            return values.astype(self.held)
        return values.view(self.held)

    def to_numbers(self, values: Values) -> Values:
        flat = np.ascontiguousarray(values).reshape(-1)
        return flat if self.kind in ("int", "uint") else flat.view(self.number)

    def numpy_json(self, endian: str) -> JSON:
        if self.v2 is not True:
            return self.v2
        held = self.held.newbyteorder(">" if endian == "big" else "<")
        return held.descr if held.names else held.str


def configured(name: str, **configuration: JSON) -> JSON:
    return {"name": name, "configuration": configuration}


def record(**fields: JSON) -> JSON:
    members = [{"name": name, "data_type": t} for name, t in fields.items()]
    return configured("struct", fields=members)


CORE = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128".split()
SMALL_INTEGERS = ["int2", "int4", "uint2", "uint4"]
SMALL_FLOATS = """bfloat16 float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2
    float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn""".split()
# TensorStore also writes these by name in v2.
TENSORSTORE_EXTRAS = """bfloat16 float8_e3m4 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2
    float8_e5m2fnuz float4_e2m1fn int2 int4""".split()


def numeric_types() -> dict[str, Element]:
    types = {}
    for name in CORE:
        held = np.dtype(name)
        number = np.finfo(held).dtype if held.kind == "c" else held
        bits = 1 if name == "bool" else 8 * number.itemsize
        types[name] = Element(name.rstrip("0123456789"), held, name, True, number, bits)
    for name in SMALL_INTEGERS + SMALL_FLOATS:
        small = getattr(ml_dtypes, name)
        v2 = name if name in TENSORSTORE_EXTRAS else None
        if name in SMALL_INTEGERS:
            kind, held, bits = name[:-1], np.dtype(name[:-1] + "8"), int(name[-1])
        else:
            kind, bits = "float", ml_dtypes.finfo(small).bits
            held = np.dtype("u2" if bits > 8 else "u1")
        types[name] = Element(kind, held, name, v2, small, bits)
    for name in ["float16", "float32", "float64", *SMALL_FLOATS]:
        if name != "float8_e4m3fn":  # not a registered extension, so it has no complex form
            part = types[name]
            pair = np.dtype([("real", part.held), ("imag", part.held)])
            types["complex_" + name] = Element("complex", pair, "complex_" + name, None, part.number, part.bits)
    return types


def other_types() -> dict[str, Element]:
    point = [("x", "<f4"), ("y", "<i2")]
    flat = np.dtype([("id", "<i4"), ("flag", "u1"), ("value", "<f8")])
    nested = np.dtype([("at", point), ("count", "<u8")])
    grid = np.dtype([("tag", "S3"), ("cells", "<i2", (2, 3)), ("path", point, (2,))])
    legacy = configured("structured", fields=[["x", "float32"], ["y", "int16"]])
    instant = configured("numpy.datetime64", unit="ms", scale_factor=1)
    span = configured("numpy.timedelta64", unit="us", scale_factor=10)
    return {
        "r24": Element("raw", np.dtype("V3"), "r24"),
        "raw_bytes": Element("raw", np.dtype("V5"), configured("raw_bytes", length_bytes=5), True),
        "null_terminated_bytes": Element(
            "ascii", np.dtype("S6"), configured("null_terminated_bytes", length_bytes=6), True
        ),
        "fixed_length_utf32": Element("text", np.dtype("<U5"), configured("fixed_length_utf32", length_bytes=20), True),
        "string": Element("string", np.dtype("O"), "string", "|O"),
        "bytes": Element("bytes", np.dtype("O"), "bytes", "|O"),
        "variable_length_bytes": Element("bytes", np.dtype("O"), "variable_length_bytes"),
        "vlen-array": Element("ragged", np.dtype("O"), None, "|O"),
        "numpy.datetime64": Element("time", np.dtype("<M8[ms]"), instant, True, np.int64, 64),
        "numpy.timedelta64": Element("time", np.dtype("<m8[10us]"), span, True, np.int64, 64),
        "struct": Element("struct", flat, record(id="int32", flag="uint8", value="float64"), True),
        "struct-nested": Element("struct", nested, record(at=record(x="float32", y="int16"), count="uint64"), True),
        "struct-subarrays": Element("struct", grid, None, True),
        "structured": Element("struct", np.dtype(point), legacy),
    }


TYPES = numeric_types() | other_types()
RAGGED = "<i4"
WORDS = ["north", "", "é", "日本語", "a b", "🌍x", "south", "q"]
BLOBS = [b"abc", b"", b"\xff\x00\x01", b"zarr\n", b"\x80", b"\x00z"]


def objects(items: list[Any]) -> Values:
    values = np.empty(len(items), object)
    for i, item in enumerate(items):
        values[i] = item
    return values


def palette(element: Element) -> Values:
    """Return distinct values that include the extremes and special values of a type."""
    rng, held = random.Random(1), element.held
    match element.kind:
        case "bool":
            return np.array([True, False])
        case "int" | "uint":
            low = -(1 << element.bits - 1) if element.kind == "int" else 0
            high = low + (1 << element.bits) - 1
            return np.array([high, low, 0, 1, *(rng.randint(low, high) for _ in range(12))], held)
        case "time":
            return element.from_numbers([1_700_000_000_123, -(1 << 63), 0, -1, (1 << 63) - 1, 86_400_000])
        case "float" | "complex" if element.bits <= 8:
            patterns = [*range(1, 1 << element.bits), 0]
            return np.array(patterns, "u1").view(held)
        case "float" | "complex":
            limits = ml_dtypes.finfo(element.number)
            special = [1.5, -0.0, math.nan, math.inf, -math.inf, 0.0, limits.max, limits.smallest_subnormal]
            return element.from_numbers([float(v) for v in special] + [rng.uniform(-99, 99) for _ in range(12)])
        case "text":
            return np.array(WORDS, held)
        case "ascii":
            return np.array([*BLOBS, b"sixsix"], held)
        case "string":
            return objects([*WORDS, "long " * 60])
        case "bytes":
            return objects([*BLOBS, bytes(range(256))])
        case "ragged":
            return objects([np.arange(-n, n * n, 3, dtype=RAGGED) for n in (2, 0, 1, 5, 3)])
    # Bytes below 0x7f make no float field a NaN.
    return np.frombuffer(bytes(rng.randrange(1, 0x7F) for _ in range(9 * held.itemsize)), held)


def spread(choices: Values, shape: tuple[int, ...]) -> Values:
    """Fill a shape with repeated phrases, so that it compresses and yet has no symmetry."""
    rng = random.Random(2)
    order = [0, *rng.sample(range(len(choices)), len(choices))]
    picks: list[int] = []
    while len(picks) < math.prod(shape):
        fresh = [order[(len(picks) + i * i) % len(order)] for i in range(rng.randint(1, 4))]
        picks += fresh * rng.randint(1, 3) + picks[-rng.randint(5, 19) :][:9]
    return choices[np.array(picks[: math.prod(shape)], int)].reshape(shape)


def zero(element: Element) -> Values:
    empty = {"string": "", "bytes": b"", "ragged": np.empty(0, RAGGED)}
    return objects([empty[element.kind]]) if element.variable else np.zeros(1, element.held)


def raw(values: Values) -> bytes:
    """Return the elements in C order: little-endian, or each after its length."""
    if values.dtype.kind != "O":
        return bytes(values.tobytes())
    items = (item.encode() if isinstance(item, str) else bytes(item) for item in values.flat)
    return b"".join(struct.pack("<I", len(item)) + item for item in items)


def float_json(number: Any) -> JSON:
    value = float(number)
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def fields_json(value: Any) -> JSON:
    if value.dtype.names:
        return {name: fields_json(value[name]) for name in value.dtype.names}
    return value.item()


def fill_json(element: Element, fill: Values, zarr_format: int, endian: str) -> JSON:
    """Return the fill_value member for an array of one element."""
    match element.kind:
        case "bool" | "int" | "uint" | "text":
            return fill[0].item()
        case "time":
            return element.to_numbers(fill)[0].item()
        case "float":
            return float_json(element.to_numbers(fill)[0])
        case "complex":
            return [float_json(part) for part in element.to_numbers(fill)]
        case "string":
            return fill[0]
        case "bytes":
            return base64.b64encode(fill[0]).decode()
        case "raw" if element.v3 == "r24":
            return list(fill.tobytes())
        case "struct" if zarr_format == 3 and element.v3["name"] == "struct":
            return fields_json(fill[0])
    swapped = zarr_format == 2 and endian == "big"
    return base64.b64encode((fill.byteswap() if swapped else fill).tobytes()).decode()
