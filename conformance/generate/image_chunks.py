"""Chunks that the imagecodecs package encodes. ../testdata/picture_cases.py has many more, some lossy."""

from collections.abc import Iterator

import imagecodecs
import numpy as np

from elements import JSON, configured
from oddities import DATA, LITTLE, PLAIN, STORED, Oddity, v2, v3


def image_chunks() -> Iterator[Oddity]:
    def shaped(name: str, dtype: str) -> JSON:
        return {"id": "imagecodecs_" + name, "shape": [6, 50], "dtype": dtype, "axis": -1, "dist": 1}

    grey, grey_whole = (STORED % 7).astype("u1"), (PLAIN % 7).astype("u1")
    # JPEG decoders agree exactly only on flat blocks.
    flat, flat_whole = np.full_like(grey, 77), np.pad(np.full_like(grey, 77), [(0, 2), (0, 0)])
    rgb, rgb_whole = (np.dstack([g, g * 9, g * 30]) for g in (grey, grey_whole))
    floats = STORED.astype("<f4")
    deltas, planes = imagecodecs.delta_encode(STORED).tobytes(), imagecodecs.floatpred_encode(floats).tobytes()
    lzw, lz4, png = imagecodecs.lzw_encode(deltas), imagecodecs.lz4_encode(DATA), imagecodecs.png_encode(grey)
    jpeg, webp = imagecodecs.jpeg8_encode(flat, 100), imagecodecs.webp_encode(rgb, lossless=True)
    colour = {"shape": [8, 50, 3], "chunk_grid": configured("regular", chunk_shape=[6, 50, 3]), "data_type": "uint8"}
    for name, files, expected in [
        ("v2-lzw", v2(lzw, filters=[shaped("delta", "<i4")], compressor={"id": "imagecodecs_lzw"}), PLAIN),
        ("v3-lzw", v3(lzw, codecs=["imagecodecs_delta", LITTLE, "imagecodecs_lzw"]), PLAIN),
        ("v2-floatpred", v2(planes, dtype="<f4", filters=[shaped("floatpred", "<f4")]), PLAIN.astype("<f4")),
        ("v3-floatpred", v3(planes, data_type="float32", codecs=["imagecodecs_floatpred"]), PLAIN.astype("<f4")),
        ("v3-lz4", v3(lz4, codecs=[LITTLE, "imagecodecs_lz4"]), PLAIN),
        ("v2-png", v2(png, dtype="|u1", compressor={"id": "imagecodecs_png"}), grey_whole),
        ("v3-png", v3(png, data_type="uint8", codecs=["imagecodecs_png"]), grey_whole),
        ("v3-jpeg", v3(jpeg, data_type="uint8", codecs=["imagecodecs_jpeg"]), flat_whole),
        ("v3-webp", v3(webp, "c/0/0/0", codecs=["imagecodecs_webp"], **colour), rgb_whole),
    ]:
        yield Oddity(name + "-imagecodecs", files, expected)
