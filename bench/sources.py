"""Reads the measured data in Debian's ferret-datasets, mricron-data and dataset-fashion-mnist."""

import gzip
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file

TARGET_BYTES = 96 << 20


def repeated(data: NDArray[Any]) -> NDArray[Any]:
    """Repeats data along its first axis, to TARGET_BYTES or more.

    A chunk that held a value twice would compress too well, so keep chunks shorter than the data.
    """
    return np.concatenate([data] * -(-TARGET_BYTES // data.nbytes))


class Sources:
    def __init__(self, root: Path) -> None:
        self.share = root / "usr/share"

    def netcdf(self, file: str, variable: str) -> NDArray[Any]:
        data = netcdf_file(self.share / "ferret-vis/data" / file, mmap=False).variables[variable].data.astype("<f4")
        return np.where(np.abs(data) > 1e9, np.float32("nan"), data)

    def nifti(self, file: str) -> NDArray[Any]:
        raw = gzip.decompress((self.share / "mricron/templates" / file).read_bytes())
        shape = struct.unpack_from("<3h", raw, 42)
        (code,), (offset,) = struct.unpack_from("<h", raw, 70), struct.unpack_from("<f", raw, 108)
        return np.frombuffer(raw, {2: "u1", 4: "<i2", 16: "<f4"}[code], np.prod(shape), int(offset)).reshape(shape[::-1])

    def images(self, file: str) -> NDArray[Any]:
        raw = gzip.decompress((self.share / "datasets/fashion-mnist" / file).read_bytes())
        return np.frombuffer(raw, "u1", offset=16).reshape(-1, 28, 28)

    def relief(self) -> NDArray[Any]:
        return repeated(self.netcdf("etopo5.cdf", "ROSE"))

    def winds(self) -> NDArray[Any]:
        return repeated(self.netcdf("monthly_navy_winds.cdf", "UWND"))

    def brain(self) -> NDArray[Any]:
        return repeated(self.nifti("ch2better.nii.gz"))

    def clothes(self) -> NDArray[Any]:
        return repeated(self.images("train-images-idx3-ubyte.gz"))
