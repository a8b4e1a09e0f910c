"""Print arrays that imagecodecs and tifffile encoded, with the values that they decode, as JSON.

usage: picture_cases.py SEED [STEP]

With a STEP it prints every STEP-th case of each larger kind. pictures.json.gz is
`picture_cases.py 1 5 | gzip -9n`. All pixels are made up here.
"""

import base64
import io
import itertools
import json
import struct
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import imagecodecs.numcodecs as v2_codecs
import imagecodecs.zarr as v3_codecs
import numpy as np
import tifffile
import zarr

Case = dict[str, Any]
rng = np.random.default_rng(int(sys.argv[1]))
# Go's inverse DCT may differ from libjpeg-turbo's by 1, which converting from YCbCr can make 3.
DCT, YCBCR = 1, 3


def pixels(shape: tuple[int, ...], dtype: str = "u1") -> Any:
    """Waves with noise, over the whole range of an integer type."""
    waves = sum(np.sin(axis * rng.uniform(0.2, 2) + rng.uniform(0, 6)) for axis in np.indices(shape))
    unit = np.clip(0.5 + waves / 4 + rng.normal(0, 0.05, shape), 0, 1)
    if np.dtype(dtype).kind == "f":
        return (unit * 200 - 50).astype(dtype)
    return (unit * 0.999999 * 2.0 ** (8 * np.dtype(dtype).itemsize)).astype("u8").astype(dtype)


def size() -> tuple[int, int]:
    return int(rng.choice([1, 2, 3, 8, 15, 17, 24])), int(rng.choice([1, 2, 4, 5, 9, 16, 19, 34]))


def text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def case(name: str, objects: dict[str, bytes], values: Any, tolerance: int = 0, error: str = "") -> Case:
    little = values.astype(values.dtype.newbyteorder("<"))
    return {
        "name": name, "objects": {key: text(data) for key, data in objects.items()}, "shape": values.shape,
        "expected": "" if error else text(little.tobytes()), "tolerance": tolerance, "error": error,
    }  # fmt: skip


def document(version: int, values: Any, chunks: Any, codecs: list[Any]) -> dict[str, bytes]:
    common = {"zarr_format": version, "shape": values.shape, "fill_value": 0}
    if version == 2:
        own = {"chunks": chunks, "dtype": values.dtype.str, "order": "C", "filters": codecs[:-1], "compressor": codecs[-1]}
        return {".zarray": json.dumps(common | own).encode()}
    grid = {"name": "regular", "configuration": {"chunk_shape": chunks}}
    own = {"node_type": "array", "data_type": values.dtype.name, "chunk_grid": grid, "chunk_key_encoding": "v2", "codecs": codecs}
    return {"zarr.json": json.dumps(common | own).encode()}


def one_file(name: str, codec: str, data: bytes, tolerance: int = 0, error: str = "", like: Any = None, **config: Any) -> Case:
    """An array whose one chunk is a file from some other writer."""
    config["id"] = "imagecodecs_" + codec
    decoder = getattr(v2_codecs, codec.title()).from_config({k: v for k, v in config.items() if k != "id"})
    values = decoder.decode(data) if like is None else like
    objects = document(2, values, values.shape, [config]) | {".".join("0" * values.ndim): data}
    return case(f"{codec} {name} {values.shape}", objects, values, tolerance, error)


def written(version: int, values: Any, chunks: tuple[int, ...], codecs: list[tuple[str, Any]], tolerance: int = 0) -> Case:
    """An array that zarr-python writes and reads."""
    made = [getattr(v2_codecs if version == 2 else v3_codecs, name)(**config) for name, config in codecs]
    chain: dict[str, Any] = {"filters": made[:-1], "compressors": made[-1]}
    if version == 3:
        kinds = [[c for c in made if isinstance(c, kind)] for kind in (v3_codecs.ArrayArrayCodec, v3_codecs.ArrayBytesCodec)]
        chain = {"filters": kinds[0], "serializer": [*kinds[1], "auto"][0], "compressors": made[len(kinds[0] + kinds[1]) :]}
    store: dict[str, Any] = {}
    array = zarr.create_array(store, shape=values.shape, chunks=chunks, dtype=values.dtype, zarr_format=version, **chain)
    array[...] = values
    objects = {key: data.to_bytes() for key, data in store.items()}
    return case(f"v{version} {values.dtype.str} {chunks} {codecs}", objects, array[...], tolerance)


def zarr_arrays() -> Iterator[Case]:
    for version in 2, 3:
        for dtype, channels in itertools.product(["u1", "<u2", ">u2"], [(), (1,), (2,), (3,), (4,)]):
            yield written(version, pixels((2, 7, 9, *channels), dtype), (1, 5, 9, *channels), [("Png", {})])
        yield written(version, pixels((6, 2, 7)), (6, 1, 7), [("Spng", {})])
        for lossless, channel in itertools.product([True, False], [3, 4]):
            yield written(version, pixels((9, 12, channel)), (9, 12, channel), [("Webp", {"lossless": lossless})])
        yield written(version, pixels((9, 20)), (8, 11), [("Jpeg", {"level": 80})], DCT)
        yield written(version, pixels((2, 9, 20, 3)), (1, 9, 20, 3), [("Jpeg", {"subsampling": "422"})], YCBCR)
        for name in "Lzw", "Lz4", "Zstd", "Zlib", "Blosc", "Deflate":
            yield written(version, pixels((9, 30), "<i4") >> 28, (5, 30), [(name, {})])
        yield written(version, pixels((9, 30), "<i2"), (5, 30), [("Lz4", {"header": True})])
        yield written(version, pixels((9, 30), "u1"), (5, 30), [("Zstd", {}), ("Lz4", {"hc": True}), ("Lzw", {})])
        known = {"shape": (3, 4, 4)} if version == 2 else {}
        for dtype, axis in zip(
            ["u1", "<i2", ">u2", "<f4", ">i4", "<f8", "<f2", ">i8"], itertools.cycle([-1, 0, -2]), strict=False
        ):
            config = known | {"axis": axis} | ({"dtype": dtype} if known else {})
            yield written(version, pixels((4, 4, 4), dtype), (3, 4, 4), [("Delta", config), ("Zlib", {})])
        for dtype, (axis, dist) in itertools.product(["<f2", "<f4", "<f8", ">f4"], [(-1, 1), (-2, 1), (2, 2), (1, 4)]):
            config = known | {"axis": axis, "dist": dist} | ({"dtype": dtype} if known else {})
            yield written(version, pixels((4, 4, 4), dtype), (3, 4, 4), [("Floatpred", config), ("Lzw", {})])


def png_file(colour: int, depth: int, transparent: bool, interlaced: bool) -> bytes:
    """Any bytes are valid pixels, so the rows are random ones under random filters."""
    height, width = size()
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    bits = depth * {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]
    rows = b""
    for x, y, across, down in passes if interlaced else [(0, 0, 1, 1)]:
        length = (len(range(x, width, across)) * bits + 7) // 8
        for _ in range(y, height if length else 0, down):
            rows += bytes([rng.integers(5)]) + rng.bytes(length) if rows else bytes(1 + length)  # The first is transparent.
    sections = {b"IHDR": struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced), b"gAMA": b"\0\0\x80\0"}
    if colour == 3:
        sections[b"PLTE"] = rng.bytes(3 << depth)
    if transparent:
        sections[b"tRNS"] = {0: bytes(2), 2: bytes(6), 3: rng.bytes(1 << depth - 1)}[colour]
    sections |= {b"IDAT": zlib.compress(rows), b"IEND": b""}
    framed = (struct.pack(">I", len(b)) + name + b + struct.pack(">I", zlib.crc32(name + b)) for name, b in sections.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def png_files() -> Iterator[Case]:
    for colour, depths in {0: [1, 2, 4, 8, 16], 2: [8, 16], 3: [1, 2, 4, 8], 4: [8, 16], 6: [8, 16]}.items():
        for form in itertools.product([colour], depths, [False, True][: 2 if colour < 4 else 1], [False, True]):
            yield one_file(str(form), "png", png_file(*form))


def webp_files() -> Iterator[Case]:
    for _, lossless, channels in itertools.product(range(6), [True, False], [3, 4]):
        data = imagecodecs.webp_encode(pixels((*size(), channels)), rng.uniform(10, 100), lossless=lossless)
        yield one_file(f"lossless={lossless}", "webp", data, hasalpha=rng.choice(np.array([None, True, False])))


def program(name: str, *args: str, data: bytes = b"") -> bytes:
    return subprocess.run([Path(sys.executable).with_name(name), *args], input=data, stdout=subprocess.PIPE, check=True).stdout


def cjpeg(options: str) -> bytes:
    return program("cjpeg", *options.split(), data=b"P6 35 19 255\n" + pixels((19, 35, 3)).tobytes())


def jpeg_files() -> Iterator[Case]:
    encode = imagecodecs.jpeg8_encode
    for _, subsampling in itertools.product(range(6), ["444", "422", "420", "440", "411"]):
        data = encode(pixels((*size(), 3)), int(rng.integers(20, 101)), subsampling=subsampling, optimize=True)
        yield one_file(subsampling, "jpeg", data, YCBCR, fancyupsampling=bool(rng.integers(4)))
        yield one_file(subsampling + " as stored", "jpeg", data, DCT, colorspace_jpeg="YCbCr")
    for options in [
        "-progressive", "-restart 1B", "-rgb", "-grayscale -sample 2x2", "-sample 4x2", "-sample 2x2,1x2,1x2",
        "-progressive -sample 1x1 -restart 2B", "-rgb -sample 2x2", "-quality 10",
    ]:  # fmt: skip
        data = cjpeg(options + " -optimize" + " -baseline" * ("quality" in options))
        for wanted in None, 1, "RGB", "RGBA", "CIELAB":
            yield one_file(f"{options} to {wanted}", "jpeg", data, YCBCR, colorspace_data=wanted)
    for stored in "CMYK", "YCCK":
        data = encode(pixels((17, 19, 4)), colorspace="CMYK", outcolorspace=stored, optimize=True)
        yield one_file(stored, "jpeg", data, YCBCR)
        yield one_file(stored + " as stored", "jpeg", data, DCT, colorspace_jpeg=stored)
    yield one_file("of four plain channels", "jpeg", encode(pixels((9, 9, 4))), DCT)
    data = cjpeg("-optimize")
    scan = data.index(b"\xff\xda") + 14
    yield one_file("with a header", "jpeg", data[scan:-2], YCBCR, header=text(data[:scan]))
    yield one_file("called RGB", "jpeg", data, DCT, colorspace_jpeg=2, colorspace_data=2)


def tiff_cases(name: str, path: Path, tolerance: int = 0) -> Iterator[Case]:
    """The references that tifffile makes of a file, with each range cut out."""
    data = path.read_bytes()
    # tifffile fails on libtiff's planar JPEG.
    values = imagecodecs.tiff_decode(data) if "-p separate" in name else tifffile.imread(path)
    for version in 2, 3:
        with tifffile.imread(path, aszarr=True) as store:
            # tifffile will not describe a short last strip, so it is shown a taller picture.
            page, listing = store._data[0].keyframe, io.StringIO()
            page.imagelength += 0 if page.is_tiled else -page.imagelength % page.rowsperstrip
            store.write_fsspec(listing, "", zarr_format=version)
        refs = json.loads(listing.getvalue())
        objects = {key: ref.encode() if isinstance(ref, str) else data[ref[1] : ref[1] + ref[2]] for key, ref in refs.items()}
        yield case(f"TIFF v{version} {name}", objects, values, tolerance)


def tiff_files(folder: Path) -> Iterator[Case]:
    path, other = folder / "a.tif", folder / "b.tif"
    layouts: list[dict[str, Any]] = [{"tile": (16, 16)}, {"rowsperstrip": 6}, {"rowsperstrip": 7}]
    codings = [
        ("lzw", False, "<i2"), ("lzw", True, ">u2"), ("zlib", True, "u1"), ("zstd", True, "<i4"), ("zstd", True, "<f4"),
        ("lzw", True, ">f8"), ("zlib", True, "<f2"), ("png", False, "<u2"), ("jpeg", False, "u1"), ("webp", False, "u1"),
    ]  # fmt: skip
    for (compression, predictor, dtype), layout, planar in itertools.product(codings, layouts, [None, "contig", "separate"]):
        if compression == "webp" and planar != "contig":
            continue
        values = pixels({None: (18, 5), "contig": (18, 5, 3), "separate": (3, 18, 5)}[planar], dtype)
        options = {"compression": compression, "predictor": predictor, "planarconfig": planar} | layout
        tifffile.imwrite(path, values, photometric="rgb" if planar else "minisblack", **options)
        yield from tiff_cases(f"{dtype} {options}", path, YCBCR * (compression == "jpeg"))
    tifffile.imwrite(path, np.dstack([pixels((16, 16, 3)), np.full((16, 16), 255, "u1")]), compression="webp")
    yield from tiff_cases("WebP with opaque alpha", path)
    # libtiff keeps JPEG's tables apart, and applies predictor 2 to the bits of floats.
    for samples, dtype, copy in [
        (3, "u1", "-c jpeg -t -w 16 -l 16"), (3, "u1", "-c jpeg:r -r 16"), (3, "u1", "-c jpeg:r -p separate -r 8"),
        (1, "u1", "-c jpeg -r 8"), (4, "u1", "-c jpeg:r -r 8"), (1, "f4", "-c lzw:2 -r 8"), (3, "f4", "-c zip:3 -r 8"),
    ]:  # fmt: skip
        photometric = {1: "minisblack", 3: "rgb", 4: "separated"}[samples]
        tifffile.imwrite(other, pixels((20, 18, samples), dtype).squeeze(), photometric=photometric, metadata=None)
        program("tiffcp", *copy.split(), str(other), str(path))
        yield from tiff_cases(f"by tiffcp {copy} of {samples}", path, YCBCR * ("jpeg" in copy))


def lzw_streams() -> Iterator[Case]:
    """Streams of literal codes only, long enough for the codes to widen, in forms that early writers left."""
    data = rng.bytes(400)
    for old, ended in itertools.product([False, True], [False, True]):
        codes = [256, *data, 257][: len(data) + 1 + ended]
        bits = "".join(f"{code:0{9 + (i > 254 + old)}b}"[:: -1 if old else 1] for i, code in enumerate(codes))
        stream = np.packbits(np.array(list(bits), "u1"), bitorder="little" if old else "big").tobytes()
        values = np.frombuffer(imagecodecs.lzw_decode(stream), "u1")
        assert values.tobytes() == data
        yield one_file(f"old={old} ended={ended}", "lzw", stream, like=values)


def bare_deltas() -> Iterator[Case]:
    """imagecodecs reads a chunk as one row if it has only a type, and writes along the chunk's axes if it has nothing."""
    values = pixels((3, 4), "<i2")
    for config, seen in ({"dtype": "<i2"}, values.ravel()), ({}, values):
        objects = document(2, values, values.shape, [{"id": "imagecodecs_delta"} | config, {"id": "zlib"}])
        stored = {"0.0": zlib.compress(imagecodecs.delta_encode(seen).tobytes())}
        yield case(f"delta with {config}", objects | stored, values) | {"onlyInV2": bool(config)}


def virtual_tiff_chains() -> Iterator[Case]:
    """Chains as virtual-tiff's parser and VirtualiZarr spell them, over tiles that imagecodecs encodes."""

    def codec(name: str, **configuration: Any) -> Any:
        return {"name": name, "configuration": configuration}

    rgb, heights = pixels((6, 7, 3), ">u2"), pixels((6, 7), ">f4")
    chunky = [codec("transpose", order=[0, 2, 1]), codec("ChunkyCodec", endian="big")]
    floats = codec("imagecodecs_floatpred", shape=[6, 7], dtype="<f4", axis=-1, dist=1)
    small = rgb.astype("u1")
    for values, codecs, chunk in [
        (rgb.transpose(2, 0, 1), ["HorizontalDeltaCodec", *chunky, "imagecodecs_lzw"], imagecodecs.delta_encode(rgb, axis=1)),
        (heights, [floats, codec("bytes", endian="big"), "imagecodecs_lzw"], imagecodecs.floatpred_encode(heights)),
        (small.transpose(2, 0, 1), [*chunky, "imagecodecs_png"], imagecodecs.png_encode(small)),
        (small, ["bytes", codec("imagecodecs_webp", hasalpha=None)], imagecodecs.webp_encode(small, lossless=True)),
        (small, [codec("numcodecs.imagecodecs_delta", shape=[6, 7, 3], dtype="|u1", axis=-2), "bytes", "numcodecs.imagecodecs_lzw"],
         imagecodecs.delta_encode(small, axis=1)),
    ]:  # fmt: skip
        data = chunk if isinstance(chunk, bytes) else imagecodecs.lzw_encode(chunk.tobytes())
        yield case(str(codecs), document(3, values, values.shape, codecs) | {".".join("0" * values.ndim): data}, values)


def refusals() -> Iterator[Case]:
    grey, rgb, encode = pixels((8, 12)), pixels((8, 12, 3)), imagecodecs.jpeg8_encode
    like_cjpeg, plain = np.zeros((19, 35, 3), "u1"), encode(grey, optimize=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scans").write_text("0; 1; 2;")
        in_three_scans = cjpeg(f"-optimize -restart 1B -scans {folder}/scans")
    for error, codec, data, like in [
        ("height, width and channels", "png", imagecodecs.png_encode(grey), grey.T),
        ("height, width and channels", "jpeg", encode(rgb, optimize=True), grey),
        ("height, width and channels", "webp", imagecodecs.webp_encode(pixels((8, 12, 4))), rgb),
        ("samples of 16 bits", "png", imagecodecs.png_encode(grey.astype("u2")), grey),
        ("data type float32", "png", imagecodecs.png_encode(pixels((8, 12, 4))), grey.astype("f4")),
        ("12-bit JPEG", "jpeg", encode(grey.astype("u2"), bitspersample=12), grey.astype("u2")),
        ("12-bit JPEG", "jpeg", encode(grey.astype("u2"), bitspersample=12), grey),
        ("lossless JPEG", "jpeg", encode(grey, lossless=True), grey),
        ("arithmetic", "jpeg", cjpeg("-arithmetic"), like_cjpeg),
        ("subsampling", "jpeg", cjpeg("-optimize -sample 3x1"), like_cjpeg),
        ("restart markers", "jpeg", cjpeg("-progressive -restart 1B"), like_cjpeg),
        ("restart markers", "jpeg", in_three_scans, like_cjpeg),
        ("100 scans", "jpeg", plain[:-2] + plain[plain.index(b"\xff\xda") : -2] * 100 + plain[-2:], grey),
        ("2 components", "jpeg", encode(rgb[..., :2].copy(), optimize=True), rgb[..., :2]),
        ("quantization table", "jpeg", plain.replace(b"\xff\xdb", b"\xff\xfe", 1), grey),
        ("animated WebP", "webp", imagecodecs.webp_encode(pixels((2, 4, 5, 3))), pixels((2, 4, 5, 3))),
        ("want 96", "lzw", imagecodecs.lzw_encode(grey[:7].tobytes()), grey),
    ]:
        yield one_file(error, codec, data, error=error, like=like)
    for name, error in {"jpeg2k": "JPEG 2000", "jpegxl": "JPEG XL", "lerc": "LERC"}.items():
        yield case(name, document(3, grey, grey.shape, ["imagecodecs_" + name]), grey, error=error)
    yield case("grib", document(2, grey, grey.shape, [{"id": "grib", "var": "t"}]), grey, error="GRIB")
    yield case("gribberish", document(3, grey, grey.shape, ["gribberish"]), grey, error="GRIB")
    # Only the last strip may be short, and only by the rows that lie outside.
    for key, rows in ("0.0", 3), ("1.0", 2), ("1.0", 4):
        objects = document(2, grey, (5, 12), [{"id": "imagecodecs_lzw"}]) | {key: imagecodecs.lzw_encode(grey[:rows].tobytes())}
        yield case(f"strip {key} of {rows} rows", objects, grey, error="want 60")


def main() -> None:
    warnings.simplefilter("ignore")
    v2_codecs.register_codecs(verbose=False)
    v3_codecs.register_codecs(verbose=False)
    step = int(sys.argv[2]) if sys.argv[2:] else 1
    with tempfile.TemporaryDirectory() as folder:
        kinds = [zarr_arrays(), png_files(), webp_files(), jpeg_files(), tiff_files(Path(folder))]
        cases = [c for kind in kinds for c in list(kind)[::step]]
    json.dump([*cases, *lzw_streams(), *bare_deltas(), *virtual_tiff_chains(), *refusals()], sys.stdout)


if __name__ == "__main__":
    main()
