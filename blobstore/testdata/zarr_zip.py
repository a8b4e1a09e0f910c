"""Check an archive, and print the array that zarr-python reads from it."""

import sys
import zipfile

import zarr

with zipfile.ZipFile(sys.argv[1]) as archive:
    assert archive.testzip() is None
store = zarr.storage.ZipStore(sys.argv[1], mode="r")
print(zarr.open_array(store, path=sys.argv[2], mode="r")[...].tolist())
