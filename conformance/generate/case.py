"""From the levels of the design to an array: its layout, codecs, values and metadata."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from design import Levels
from elements import JSON, RAGGED, TYPES, WORDS, Element, Values, configured, fill_json, palette, raw, spread, zero
from reference import through

OBJECT_CODECS = {"string": "vlen-utf8", "bytes": "vlen-bytes", "ragged": "numcodecs.vlen-array"}


@dataclass
class Case:
    levels: Levels
    element: Element
    shape: list[int]
    edges: list[list[int]]  # of the stored objects, along each axis
    codecs: list[JSON]  # as a v3 chain, in either format
    fill: Values
    region: list[tuple[int, int]] | None  # what is written; None for nothing
    values: Values  # given to the writer for the region
    expected: Values  # the whole array

    @property
    def zarr_format(self) -> int:
        return int(self.levels["format"])

    @property
    def chunk_shapes(self) -> JSON:
        """The rectilinear grid, spelled in each of the three ways there are."""
        spelled: list[JSON] = []
        for lengths in self.edges:
            if len(set(lengths)) == 1:
                spelled.append(lengths[0])
            elif lengths[0] == lengths[1]:
                spelled.append([[lengths[0], 2], *lengths[2:]])
            else:
                spelled.append(lengths)
        return spelled

    def document(self) -> JSON:
        levels, chunks = self.levels, [lengths[0] for lengths in self.edges]
        fill = None
        if levels["fill"] != "null":
            fill = fill_json(self.element, self.fill, self.zarr_format, levels["endian"])
        common = {"zarr_format": self.zarr_format, "shape": self.shape, "fill_value": fill}
        if self.zarr_format == 2:
            chain = [v2_codec(c) for c in self.codecs if c["name"] not in ("transpose", "bytes")]
            compressed = levels["compressor"] != "none" or levels["wrapper"] != "none"
            return common | {
                "chunks": chunks,
                "dtype": self.element.numpy_json(levels["endian"]),
                "order": levels["order"],
                "compressor": chain.pop() if compressed else None,
                "filters": chain or None,
                "dimension_separator": levels["keys"][-1],
            }
        grid = configured("regular", chunk_shape=chunks)
        if levels["grid"] == "rectilinear":
            grid = configured("rectilinear", kind="inline", chunk_shapes=self.chunk_shapes)
        return common | {
            "node_type": "array",
            "data_type": self.element.v3,
            "chunk_grid": grid,
            "chunk_key_encoding": configured(levels["keys"][:-1], separator=levels["keys"][-1]),
            "codecs": self.codecs,
        }


SHUFFLES = ["noshuffle", "shuffle", "bitshuffle"]


def v2_codec(codec: JSON) -> JSON:
    config = dict(codec.get("configuration", {}))
    if codec["name"] == "blosc":
        del config["typesize"]
        config["shuffle"] = SHUFFLES.index(config["shuffle"])
    if codec["name"] == "zstd" and not config["checksum"]:
        del config["checksum"]  # TensorStore refuses the member
    return {"id": codec["name"].removeprefix("numcodecs."), **config}


def renamed(codec: JSON, levels: Levels) -> JSON:
    if levels["names"] == "own":
        return codec
    config = v2_codec(codec)
    return configured("numcodecs." + config.pop("id"), **config)


def compressor(levels: Levels, size: int) -> list[JSON]:
    name, variant = levels["compressor"], int(levels["variant"])
    level = (1, 5, 9)[variant]
    match name:
        case "none":
            return []
        case "zstd":
            checksum = variant == 1 and levels["format"] == "3"
            return [renamed(configured("zstd", level=(-3, 3, 13)[variant], checksum=checksum), levels)]
        case "gzip":
            return [renamed(configured("gzip", level=level), levels)]
        case "zlib":
            return [configured("numcodecs.zlib", level=level)]
        case "bz2":  # whose level is a block size, which every small chunk would make a reader allocate
            return [configured("numcodecs.bz2", level=9 if levels["shape"] == "large" else 1)]
        case "lz4":
            return [configured("numcodecs.lz4", acceleration=level)]
        case "lzma":  # the .xz, .lzma and raw containers
            filters = [{"id": 3, "dist": size}, {"id": 33, "preset": 0}] if variant == 2 else None
            preset = None if filters else 0
            return [configured("numcodecs.lzma", format=variant + 1, check=-1, preset=preset, filters=filters)]
    settings = {"cname": name.removeprefix("blosc-"), "clevel": level, "shuffle": SHUFFLES[variant]}
    return [renamed(configured("blosc", **settings, typesize=size, blocksize=0), levels)]


def wrapper(levels: Levels) -> list[JSON]:
    name, variant = levels["wrapper"], int(levels["variant"])
    match name:
        case "none" | "shuffle":
            return []
        case "crc32c":
            return [renamed({"name": "crc32c"}, levels)]
        case "crc32" | "adler32" if variant:
            return [configured("numcodecs." + name, location=("start", "end")[variant - 1])]
        case "jenkins_lookup3":
            return [configured("numcodecs." + name, initval=variant * 77)]
    return [configured("numcodecs." + name)]


def array_filter(levels: Levels, element: Element, rank: int) -> tuple[list[JSON], int]:
    """Return the filter, and the size of the elements that leave it."""
    name, variant = levels["filter"], int(levels["variant"])
    real, size = (element.kind == "float", 1 if element.variable else element.held.itemsize)
    # In v2 a filter is handed stored bytes; in v3, values.
    order = ">" if levels["endian"] == "big" and levels["format"] == "2" else "<"
    own = element.held.newbyteorder(order).str

    def cast(to: str, **config: JSON) -> tuple[list[JSON], int]:
        target = np.dtype(order + to)
        return [configured(name, **config, dtype=own, astype=target.str)], target.itemsize

    match name:
        case "none":
            return [], size
        case "reshape":
            shape = ([-1], [list(range(rank))] if rank else [1], [[0], 1, -1] if rank else [1, 1])[variant]
            return [configured(name, shape=shape)], size
        case "bitround" | "numcodecs.bitround":
            return [configured(name, keepbits=3 + variant)], size
        case "scale_offset":
            return [configured(name, offset=0 if element.kind == "uint" else 5, scale=2)], size
        case "cast_value" if element.bits < 8 or (real and element.bits == 8):
            return [configured(name, data_type="float32")], 4
        case "cast_value" if real:
            rounding = ("nearest-even", "towards-negative", "nearest-away")[variant]
            return [configured(name, data_type="int16", rounding=rounding)], 2
        case "cast_value" if variant:
            return [configured(name, data_type="uint8", out_of_range=("clamp", "wrap")[variant - 1])], 1
        case "cast_value":
            return [configured(name, data_type="float64")], 8
        case "numcodecs.delta":
            wider, narrower = (element.held.kind + "8", {"i": "i1", "f": "f2"}.get(element.held.kind, own[1:]))
            return cast((own[1:], wider, narrower)[variant])
        case "numcodecs.fixedscaleoffset":
            return cast(("i2", "i4", "f4")[variant], offset=5, scale=10 if real else 2)
        case "numcodecs.quantize":
            return cast("f4" if variant else own[1:], digits=1)
        case "numcodecs.astype":
            target = np.dtype(order + (("f2", "f4", "f8") if real else ("i1", "i4", "f8"))[variant])
            return [configured(name, encode_dtype=target.str, decode_dtype=own)], target.itemsize
        case "numcodecs.categorize":
            return cast(("u1", "u2", "i4")[variant], labels=[word for word in WORDS if word])
    return [configured(name)], 1


def serializer(levels: Levels, element: Element) -> JSON:
    variant = int(levels["variant"])
    if element.kind == "ragged":
        return configured(OBJECT_CODECS[element.kind], dtype=RAGGED)
    if element.variable:
        return {"name": OBJECT_CODECS[element.kind]}
    if levels["serializer"] == "plain":
        return configured("bytes", endian=levels["endian"])
    window = {"first_bit": 1, "last_bit": 11} if variant == 2 and element.bits > 8 and "int" in element.kind else {}
    return configured("packbits", padding_encoding=("none", "first_byte", "last_byte")[variant], **window)


def sharded(inner: list[int], codecs: list[JSON], style: str) -> JSON:
    index = [configured("bytes", endian="little"), {"name": "crc32c"}]
    if style == "odd-index":
        reverse = list(range(len(inner), -1, -1))
        index = [configured("transpose", order=reverse), configured("bytes", endian="big")]
    location = "start" if style == "start" else "end"
    return configured("sharding_indexed", chunk_shape=inner, codecs=codecs, index_codecs=index, index_location=location)


def chain(levels: Levels, element: Element, inner: list[int], middle: list[int]) -> list[JSON]:
    rank, style = len(inner), levels["sharding"]
    rotation = [*range(1, rank), 0]
    order = {"F": list(range(rank))[::-1], "rotated": rotation}.get(levels["order"])
    transpose = [] if order is None else [configured("transpose", order=order)]
    filters, size = array_filter(levels, element, rank)
    packed = [serializer(levels, element)]
    if levels["wrapper"] == "shuffle":
        packed.append(configured("numcodecs.shuffle", elementsize=size))
    squeezed = compressor(levels, size) + wrapper(levels)
    whole = transpose + filters + packed + squeezed
    match style:
        case "none":
            return whole
        case "nested":
            return [sharded(middle, [sharded(inner, whole, "start")], "end")]
        case "transposed":
            return [configured("transpose", order=rotation), sharded([inner[i] for i in rotation], whole, style)]
        case "filtered":
            return [*filters, sharded(inner, transpose + packed + squeezed, style)]
        case "compressed":
            return [sharded(inner, transpose + filters + packed, style), *squeezed]
    return [sharded(inner, whole, style)]


def geometry(levels: Levels, element: Element) -> tuple[list[int], list[int], list[list[int]], list[int]]:
    """Return the innermost chunk, the unit that stored objects are made of, their edges and the array's shape."""
    # Blosc leaves a chunk under 128 bytes as it is.
    wide = max(1, 8 // element.held.itemsize)
    by_shape = {"scalar": [], "line": [37 * wide], "exact": [5, 7 * wide], "large": [70_001], "many": [1, 2]}
    inner = by_shape.get(levels["shape"], [3, 4, 3 * wide])
    if levels["sharding"] == "transposed":
        # zarr-python wants the inner chunk to divide the shard before it is transposed too.
        inner = {2: [4, 8], 3: [2, 4, 4]}.get(len(inner), inner)
    unit = [2 * inner[0], *inner[1:]] if inner and levels["sharding"] == "nested" else inner
    edges = []
    for axis, length in enumerate(unit):
        count = {"line": 3, "many": 11, "large": 1}.get(levels["shape"], 1 if axis == 1 and len(unit) == 3 else 2)
        outermost = axis in (0, len(unit) - 1)
        multiples = [2 if levels["sharding"] != "none" and outermost else 1] * count
        if levels["grid"] == "rectilinear" and outermost:
            multiples = [[1, 2], [1, 1, 2], [2, 1]][(int(levels["variant"]) + axis) % 3]
        edges.append([length * multiple for multiple in multiples])
    shape = [sum(lengths) for lengths in edges]
    match levels["shape"]:
        case "line" | "edge" | "large":
            shape = [total - max(1, length // 3) for total, length in zip(shape, inner, strict=True)]
        case "oversize":
            shape = [lengths[0] - 1 for lengths in edges]
        case "empty":
            shape[int(levels["variant"])] = 0
    return inner, unit, edges, shape


def choices(levels: Levels, element: Element) -> Values:
    """Return values that the codecs can take; the first is exact under all of them."""
    name, variant = levels["filter"], int(levels["variant"])
    windowed = "last_bit" in serializer(levels, element).get("configuration", {})
    lossless = name in ("none", "reshape", "numcodecs.categorize", "numcodecs.packbits")
    if (lossless and not windowed) or (name == "numcodecs.delta" and variant < 2 and element.kind != "float"):
        return palette(element)
    if name == "cast_value" and element.bits <= 8 and (element.kind == "float" or element.bits < 8):
        values = palette(element)
        return values[np.isfinite(element.to_numbers(values).astype(float))]
    # No value is a tie for bitround, whose specification leaves ties between integers open.
    numbers: list[Any] = [12, 0, 1, 7, 31 if name != "bitround" else 28, 48, 3, 56]
    if name == "bitround":
        numbers += [65, 111, 97, 95]
    if element.kind != "uint" and name != "bitround":
        numbers += [-1, -30]
    if name == "cast_value" and variant and element.bits > 8 and element.kind != "float":
        numbers += [256, 1000]
    if element.kind in ("float", "complex"):
        numbers = [12, 12, *numbers, 2.5, -3.5, 0.25, -17.75]
        if name != "numcodecs.delta":  # whose sums must be exact to be the same for any chunk
            numbers += [math.pi, -math.e, 0.1, 33.333]
    return element.from_numbers(numbers)


def fill_value(levels: Levels, element: Element, values: Values) -> Values:
    if levels["fill"] == "value":
        return values[:1]
    if levels["fill"] != "nan":
        return zero(element)
    if element.kind == "time":
        return np.array(["NaT"], element.held)
    return element.from_numbers([math.nan, -math.inf] if element.kind == "complex" else [math.nan])


def build(levels: Levels) -> Case:
    element = TYPES[levels["type"]]
    inner, unit, edges, shape = geometry(levels, element)
    codecs = chain(levels, element, inner, unit)
    available = choices(levels, element)
    fill = fill_value(levels, element, available)
    region = [(0, length) for length in shape]
    if levels["written"] == "part" and shape and 0 not in shape:
        region[0] = (1, shape[0])
        region[-1] = (1, min(shape[-1], inner[-1] + (1 if len(shape) == 1 else 0)))
    written = 0 not in shape and (bool(shape) or levels["written"] == "all")
    values = spread(np.roll(available, -1), tuple(stop - start for start, stop in region))
    expected = np.repeat(fill, math.prod(shape)).reshape(shape)
    filters = [*array_filter(levels, element, 1)[0], serializer(levels, element)]
    if written:
        stored = through(filters, element, values)
        # A chunk is encoded again whenever part of it changes, with fill around what was written.
        assert raw(through(filters, element, stored)) == raw(stored), levels
        assert raw(through(filters, element, fill)) == raw(fill), levels
        expected[(*(slice(*span) for span in region), ...)] = stored
    return Case(levels, element, shape, edges, codecs, fill, region if written else None, values, expected)
