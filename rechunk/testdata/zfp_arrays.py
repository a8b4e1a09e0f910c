"""Write arrays under imagecodecs' zfp with zarr-python, or check that it reads copies of them alike.

usage: zfp_arrays.py write FOLDER
       zfp_arrays.py compare FOLDER    each NAME.* in it against NAME
"""

import sys
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import imagecodecs.zarr
import numpy as np
import zarr

imagecodecs.numcodecs.register_codecs(verbose=False)
imagecodecs.zarr.register_codecs()
folder = Path(sys.argv[2])
if sys.argv[1] == "write":
    v2, v3, chunks = imagecodecs.numcodecs.Zfp, imagecodecs.zarr.Zfp, (5, 1, 5)
    turned = [zarr.codecs.TransposeCodec(order=(2, 1, 0))]
    arrays: dict[str, dict[str, Any]] = {
        "v2": {"zarr_format": 2, "compressors": v2(mode="accuracy", level=1)},
        "v2-no-header": {"zarr_format": 2, "compressors": v2(header=False, shape=chunks, dtype="f4", mode="rate", level=5)},
        "v3": {"serializer": v3(mode="precision", level=12)},
        "v3-no-header": {"serializer": v3(header=False), "compressors": None},
        "v3-transposed": {"serializer": v3(), "filters": turned},
        "v3-sharded": {"serializer": v3(), "shards": (10, 2, 10)},
    }
    values = np.random.default_rng(0).normal(0, 50, (9, 3, 13)).astype("f4")
    for name, settings in arrays.items():
        zarr.create_array(folder / name, data=values, chunks=chunks, **settings)
else:
    for copy in sorted(folder.glob("*.*")):
        np.testing.assert_array_equal(zarr.open_array(copy)[:], zarr.open_array(folder / copy.stem)[:], str(copy))
        print(copy.name)
