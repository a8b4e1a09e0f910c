"""Writes a suite's stores with zarr-python, and lists its workloads in DIR/SUITE.json.

workloads.py SUITE DIR ROOT

ROOT is where Debian's ferret-datasets, mricron-data and dataset-fashion-mnist are unpacked.
A workload reads selections from a store, one call each, or writes all of the store's values
into an empty copy of it.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from numpy.typing import NDArray
from sources import Sources, repeated
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, TransposeCodec, ZstdCodec

Layout = dict[str, object]

# The selections of each kind of workload. None stands for a write, and "sync" is one with syncing on.
Kinds = dict[str, list[str] | None]
ALL: Kinds = {"all": ["..."]}
BOTH: Kinds = {**ALL, "write": None}


@dataclass
class Case:
    store: str
    data: NDArray[Any]
    layout: Layout
    kinds: Kinds


def v3(chunks: tuple[int, ...], *compressors: object, **more: object) -> Layout:
    return {"chunks": chunks, "compressors": list(compressors) or None, **more}


def v2(chunks: tuple[int, ...], compressor: object, *filters: object, **more: object) -> Layout:
    return {"zarr_format": 2, "chunks": chunks, "compressors": compressor, "filters": list(filters) or None, **more}


def points(drawn: NDArray[Any]) -> list[str]:
    return [f":, {y}, {x}" for y, x in drawn]


def gathers(drawn: NDArray[Any]) -> list[str]:
    return [str(rows) for rows in drawn.tolist()]


def boxes(corners: NDArray[Any], side: int) -> list[str]:
    return [", ".join(f"{start}:{start + side}" for start in corner) for corner in corners]


def real(sources: Sources) -> Iterator[Case]:
    """The headline: measured data, in the layouts that real writers choose."""
    rng = np.random.default_rng(1)
    relief, winds, brain, clothes = sources.relief(), sources.winds(), sources.brain(), sources.clothes()
    ocean = repeated(sources.netcdf("ocean_atlas_subset.nc", "TEMP"))
    packed = np.round(winds / np.abs(winds).max() * 32000).astype("<i2")
    series: Kinds = {**BOTH, "series": points(rng.integers(0, [73, 144], (5, 2)))}
    planes: Kinds = {**BOTH, "planes": [f":316, :, {x}" for x in range(20, 300, 40)]}
    batches: Kinds = {**BOTH, "batches": gathers(rng.integers(0, len(clothes), (20, 256)))}
    lz4 = numcodecs.Blosc("lz4", 5, 1)

    yield Case("relief-zstd", relief, v3((512, 512), ZstdCodec()), {**BOTH, "thinned": ["::8, ::8"]})
    yield Case("relief-zstd9", relief[:2161], v3((512, 512), ZstdCodec(level=9)), BOTH)
    yield Case("relief-netcdf", relief.astype("<i2"), v2((512, 1080), numcodecs.Zlib(4), numcodecs.Shuffle(2)), BOTH)
    yield Case("relief-delta", relief.astype("<i2"), v2((512, 512), numcodecs.Zstd(1), numcodecs.Delta("<i2")), BOTH)
    yield Case("winds-zstd", winds, v3((24, 73, 144), ZstdCodec()), series)
    yield Case("winds-blosc", winds, v2((24, 73, 144), lz4), series)
    yield Case("packed-blosc", packed, v2((48, 73, 144), numcodecs.Blosc("zstd", 3, 2)), BOTH)
    yield Case("ocean-gzip", ocean[:48], v3((1, 19, 90, 180), GzipCodec(level=5)), BOTH)
    yield Case("ocean-fortran", ocean, v2((4, 19, 45, 90), lz4, order="F"), BOTH)
    yield Case("brain-blosc", brain, v3((64, 64, 64), BloscCodec(cname="zstd", clevel=5, shuffle="shuffle")), planes)
    yield Case("brain-shard", brain, v3((32, 32, 32), ZstdCodec(level=1), shards=(256, 384, 320)), BOTH)
    yield Case("clothes-shard", clothes, v3((16, 28, 28), ZstdCodec(), Crc32cCodec(), shards=(16384, 28, 28)), batches)


def further(sources: Sources) -> Iterator[Case]:
    """Other data, in layouts where we were slow."""
    monkey = repeated(sources.nifti("inia19-t1-brain.nii.gz"))
    salt = repeated(sources.netcdf("levitus_climatology.cdf", "SALT"))
    atlas = repeated(sources.nifti("aal.nii.gz"))
    pressure = repeated(sources.netcdf("coads_climatology.cdf", "SLP"))
    head = repeated(sources.nifti("ch2.nii.gz"))

    yield Case("monkey-shard", monkey, v3((16, 16, 16), ZstdCodec(), shards=(128, 208, 176)), BOTH)
    yield Case("salt-blosclz", salt, v2((10, 90, 180), numcodecs.Blosc("blosclz", 5, 1)), BOTH)
    yield Case("salt-big", salt, v3((20, 90, 180), serializer=BytesCodec(endian="big")), BOTH)
    yield Case("pressure-zlib1", pressure, v2((12, 90, 180), numcodecs.Zlib(1), numcodecs.Shuffle(4)), BOTH)
    yield Case("atlas-gzip", atlas, v3((64, 64, 64), GzipCodec(level=6)), BOTH)
    yield Case("head-transposed", head, v3((64, 128, 96), ZstdCodec(), filters=[TransposeCodec(order=(2, 0, 1))]), BOTH)


def held_out(sources: Sources) -> Iterator[Case]:
    """Do not profile these. They show whether gains on the others carry over."""
    rng = np.random.default_rng(2)
    north = repeated(sources.netcdf("monthly_navy_winds.cdf", "VWND").astype("<f8"))
    heat = repeated(sources.netcdf("levitus_climatology.cdf", "TEMP"))
    regions = repeated(sources.nifti("inia19-NeuroMaps.nii.gz"))
    coarse = repeated(sources.netcdf("etopo20.cdf", "ROSE").astype("<i4"))
    cortex = repeated(sources.nifti("ch2bet.nii.gz"))
    tests = repeated(sources.images("t10k-images-idx3-ubyte.gz"))
    windows: Kinds = {**BOTH, "windows": boxes(rng.integers(0, np.array(cortex.shape) - 80, (50, 3)), 80)}

    yield Case("north-zstd", north, v3((12, 73, 144), ZstdCodec(level=5), Crc32cCodec()), BOTH)
    yield Case("heat-bitshuffle", heat, v3((5, 180, 360), BloscCodec(cname="lz4", clevel=5, shuffle="bitshuffle")), BOTH)
    yield Case("regions-zstd", regions, v3((48, 48, 48), ZstdCodec()), BOTH)
    yield Case("coarse-zlib", coarse[: len(coarse) // 2], v2((256, 256), numcodecs.Blosc("zlib", 4, 1)), BOTH)
    yield Case("cortex-shard", cortex, v3((40, 40, 40), BloscCodec(cname="zstd", clevel=1), shards=(200, 240, 200)), windows)
    yield Case("tests-lz4", tests, v2((500, 28, 28), numcodecs.LZ4()), BOTH)


def s3(sources: Sources) -> Iterator[Case]:
    """Read from the S3 server: a few large chunks, many small ones, shards, and point series."""
    rng = np.random.default_rng(3)
    winds = sources.winds()
    series: Kinds = {"series": points(rng.integers(0, [73, 144], (5, 2)))}

    yield Case("s3/large", winds, v3((330, 73, 144), BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")), ALL)
    yield Case("s3/small", sources.relief(), v3((128, 128), ZstdCodec()), ALL)
    yield Case("s3/shards", sources.clothes(), v3((16, 28, 28), ZstdCodec(), Crc32cCodec(), shards=(16384, 28, 28)), ALL)
    yield Case("s3/maps", winds, v3((24, 37, 72), ZstdCodec()), series)


def generated() -> Iterator[tuple[str, Case]]:
    """Yields the cases of both generated suites, since they are drawn from one sequence of random numbers."""
    rng = np.random.default_rng(1)
    zstd = ZstdCodec(level=3)
    depth, row, column = np.ogrid[:512, :512, :1024]
    cube = ((depth**3 + row**2 // 32 + column) % 2**16).astype(np.uint16)
    hour, lat, lon = np.ogrid[:240, :360, :720]
    smooth = 280 + 25 * np.cos((lat - 180) / 115) + 5 * np.sin(lon / 40 + hour / 9)
    field = (np.round(64 * (smooth + rng.normal(0, 0.3, smooth.shape))) / 64).astype(np.float32)
    vectors = rng.normal(size=(2**18, 256)).astype(np.float16).astype(np.float32)
    windows: Kinds = {**BOTH, "windows": boxes(rng.integers(0, [448, 448, 960], (200, 3)), 64)}
    series: Kinds = {**BOTH, "series": points(rng.integers(0, [360, 720], (20, 2)))}
    batches: Kinds = {"batches": gathers(rng.integers(0, 2**18, (20, 256)))}
    rows: Kinds = {**batches, "row": [str(row) for row in rng.integers(0, 2**18, 2000)]}
    day, sharded = (24, 180, 360), v3((64, 64, 64), zstd, shards=(256, 256, 256))

    for case in (
        Case("cube-raw", cube, v3((256, 256, 256)), ALL),
        Case("cube-zstd", cube, v3((256, 256, 256), zstd), BOTH),
        Case("cube-shard", cube, sharded, windows),
        Case("field-blosc", field, v2(day, numcodecs.Blosc("lz4", 5, 1)), series),
        Case("field-bitshuffle", field, v3(day, BloscCodec(cname="zstd", clevel=3, shuffle="bitshuffle")), ALL),
        Case("field-gzip", field, v3(day, GzipCodec(level=5)), ALL),
        Case("tiles", field.ravel()[: 2**24].reshape(4096, 4096), v3((32, 32), zstd), BOTH),
        Case("vectors-zstd", vectors, v3((16, 256), zstd, shards=(16384, 256)), rows),
        Case("vectors-raw", vectors, v3((4096, 256)), batches),
    ):
        yield "synthetic", case

    words = ["".join(map(chr, rng.integers(97, 123, n))) for n in rng.integers(2, 10, 5000)]
    captions = [" ".join(words[i] for i in drawn) for drawn in rng.integers(0, 5000, (2**20, 6)).tolist()]
    yield "extra", Case("strings", np.array(captions, dtype=np.dtypes.StringDType()), v3((16384,), zstd), BOTH)
    yield "extra", Case("cube-shard", cube, sharded, {"sync": None})


SUITES: dict[str, Callable[[Sources], Iterator[Case]]] = {
    "real": real,
    "further": further,
    "held-out": held_out,
    "s3": s3,
    "synthetic": lambda _: (case for suite, case in generated() if suite == "synthetic"),
    "extra": lambda _: (case for suite, case in generated() if suite == "extra"),
}


def peers(case: Case, kind: str) -> list[str]:
    """Names the peers that can run a workload. Only TensorStore syncs, and only it is set up for S3."""
    if kind == "sync" or case.store.startswith("s3/"):
        return ["tensorstore"]
    only_numcodecs = case.layout.get("zarr_format") == 2 and (
        case.layout["filters"] or isinstance(case.layout["compressors"], numcodecs.LZ4)
    )
    return ["zarr", "zarr-fused"] + ([] if only_numcodecs or case.data.dtype.kind == "T" else ["tensorstore"])


def make(suite: str, folder: Path, root: Path) -> None:
    workloads = []
    for case in SUITES[suite](Sources(root)):
        store = folder / case.store
        if not store.exists():
            zarr.create_array(folder / "partial", data=case.data, overwrite=True, **case.layout)
            store.parent.mkdir(exist_ok=True)
            (folder / "partial").rename(store)
        for kind, selections in case.kinds.items():
            workloads.append({"Kind": kind, "Store": case.store, "Selections": selections, "Peers": peers(case, kind)})
    (folder / f"{suite}.json").write_text(json.dumps(workloads))


if __name__ == "__main__":
    make(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
