"""read.py PEER DIR: check that each DIR/*.zarr holds the bytes of DIR/values, and print their number."""
import sys
from pathlib import Path


def with_zarr(path: Path) -> bytes:
    import zarr

    return bytes(zarr.open_array(path, mode="r")[...].tobytes())


def with_tensorstore(path: Path) -> bytes:
    import tensorstore

    driver = "zarr3" if (path / "zarr.json").exists() else "zarr"
    array = tensorstore.open({"driver": driver, "kvstore": f"file://{path}/"}).result()
    return bytes(array.read().result().tobytes())


read = {"zarr": with_zarr, "tensorstore": with_tensorstore}[sys.argv[1]]
folder = Path(sys.argv[2])
paths = sorted(folder.glob("*.zarr"))
for path in paths:
    if read(path) != (folder / "values").read_bytes():
        sys.exit(f"{path} has other values")
print(len(paths))
