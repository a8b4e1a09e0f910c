"""Write the .npy files of this folder with NumPy, and what each holds to cases.json.

usage: python generate.py
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

HERE = Path(__file__).parent
SHAPE = (2, 3, 4)


def packed(dtype: Any) -> Any:
    """Return a type without padding or titles, and little-endian."""
    if not dtype.names:
        return dtype.newbyteorder("<")
    return np.dtype([(name, packed(dtype[name].base), dtype[name].shape) for name in dtype.names])


def blank(dtype: Any, shape: tuple[int, ...]) -> Any:
    """Return an array whose padding cannot be taken for data."""
    return np.full(int(np.prod(shape)) * dtype.itemsize, 0xEE, "u1").view(dtype).reshape(shape)


def filled(dtype: Any, shape: tuple[int, ...], start: int = 0) -> Any:
    """Return an array in which neighbours differ, and so do the bytes of a number."""
    if dtype.names:
        result = blank(dtype, shape)
        for i, name in enumerate(dtype.names):
            result[name] = filled(dtype[name].base, shape + dtype[name].shape, i)
        return result
    n = np.arange(start, start + int(np.prod(shape))).reshape(shape)
    if dtype.kind == "U":
        return np.char.add("é雪", n.astype(str)).astype(dtype)
    if dtype.kind in "SV":
        return n.astype(f"S{dtype.itemsize}").view(dtype)
    if dtype.kind == "b":
        return n % 3 == 0
    if dtype.kind in "fc":
        return (n / 3 - (2 + 1j if dtype.kind == "c" else 2)).astype(dtype)
    return (n * 1021 - 5000).astype(dtype)


def main() -> None:
    inner = np.dtype([("flag", "u1"), ("weight", ">f8")], align=True)
    types: dict[str, Any] = {
        "bool": "?", "int8": "i1", "uint8": "u1", "bytes": "S3", "void": "V2",
        "struct": [("id", ">i2"), ("xy", "<f4", (2, 2)), ("name", ">U4"), ("it's", [("t", "<M8[s]")])],
        "aligned": np.dtype([("a", "u1"), ("b", inner, (2,)), ("c", "<i2")], align=True),
        "titled": [(("A title", "größe"), "<i4")],
    }
    for code in ["i2", "i4", "i8", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "U4", "M8[ms]", "m8[10s]"]:
        name = np.dtype(code).name.replace("[", "-").rstrip("]")
        types[name], types[name + "-big"] = "<" + code, ">" + code
    arrays = {name: filled(np.dtype(t), SHAPE) for name, t in types.items()}
    for name in ["int16", "float64-big", "aligned", "str128"]:
        arrays[name + "-fortran"] = blank(arrays[name].dtype, SHAPE[::-1]).T
        arrays[name + "-fortran"][...] = arrays[name]
    arrays["scalar"] = np.array(2.5)
    arrays["empty"] = np.zeros((3, 0), "<i4")
    arrays["version2"] = arrays["int32"]
    arrays["version3"] = filled(np.dtype([("温度", "<f4")]), (5,))

    cases = []
    for name, array in sorted(arrays.items()):
        with (HERE / f"{name}.npy").open("wb") as file:
            npy.write_array(file, array, version={"version2": (2, 0), "version3": (3, 0)}.get(name))
        raw = base64.b64encode(array.astype(packed(array.dtype)).tobytes("C")).decode()
        cases.append(json.dumps({"name": name, "shape": array.shape, "raw": raw}))
    (HERE / "cases.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
    np.save(HERE / "refused-object.npy", np.array(["a", None], object))
    np.save(HERE / "refused-object-field.npy", np.zeros(2, [("a", "<i4"), ("b", "O")]))


if __name__ == "__main__":
    main()
