"""Write vectors.json: what NumPy, ml_dtypes and zarr-python make of each data type."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from zarr.dtype import parse_dtype

SMALL_FLOATS = [
    "float16",
    "bfloat16",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e4m3b11fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
]
UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]


def digest(values: Any) -> str:
    """Hash numbers as float64, with one pattern for every NaN."""
    wide = np.asarray(values).astype("<f8")
    wide[np.isnan(wide)] = np.nan
    return hashlib.sha256(wide.tobytes()).hexdigest()


def small_float(name: str) -> dict[str, Any]:
    """Decode every bit pattern; round each midpoint, and a float32 to either side."""
    kind = np.dtype(np.float16 if name == "float16" else getattr(ml_dtypes, name))
    patterns = np.arange(1 << ml_dtypes.finfo(kind).bits, dtype=f"u{kind.itemsize}")
    values = patterns.view(kind).astype("f8")
    # ml_dtypes rounds float32's subnormals, and so e8m0's lowest gap, in its own way.
    ladder = np.unique(values[np.isfinite(values) & (np.abs(values) != 2.0**-127)])
    middle = ((ladder[:-1] + ladder[1:]) / 2).astype("f4")
    below, above = np.nextafter(middle, -np.inf), np.nextafter(middle, np.inf)
    rounded = np.stack([below, middle, above], axis=1).astype(kind)
    top = float(np.float32(min(ladder[-1] * 4, 3.4e38)))
    return {
        "name": name,
        "decoded": digest(values),
        "rounded": digest(rounded),
        "shortest": digest([float(str(x)) for x in patterns.view(kind)]) if name == "float16" else "",
        "overflowIn": top,
        "overflowOut": str(float(np.float32(top).astype(kind))),
    }


def element(kind: Any, value: Any) -> dict[str, Any]:
    array = np.array([value], dtype=kind)
    little = array.astype(array.dtype.newbyteorder("<"))
    case = {
        "v2": array.dtype.descr if array.dtype.names else array.dtype.str,
        "stored": array.tobytes().hex(),
        "little": little.tobytes().hex(),
        "text": str(array[0]),
    }
    if not any(len(field) == 3 for field in array.dtype.descr):
        zarr_type = parse_dtype(little.dtype, zarr_format=3)
        case["v3"] = zarr_type.to_json(zarr_format=3)
        case["fill3"] = zarr_type.to_json_scalar(little[0], zarr_format=3)
        zarr_type = parse_dtype(array.dtype, zarr_format=2)
        case["fill2"] = zarr_type.to_json_scalar(array[0], zarr_format=2)
    return case


def elements() -> list[dict[str, Any]]:
    cases: list[tuple[Any, Any]] = [("?", True), ("?", False)]
    for code in ["i1", "u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<i8", "<u8"]:
        cases += [(code, np.iinfo(code).min), (code, np.iinfo(code).max)]
    for code in ["<f2", ">f4", "<f8"]:
        cases += [(code, x) for x in (0.1, -0.0, 2, 3e-5, np.nan, np.inf, -np.inf)]
    cases += [("<f4", 1e20), (">f8", 5e-324), ("<f8", 123456789012345.6)]
    cases += [(">c8", 1.5 - 0.1j), ("<c16", 2j), ("<c16", complex(np.nan, np.inf))]
    cases += [("<U4", "añ😀"), (">U2", "<\u0100"), ("<U3", "")]
    cases += [("S4", b"a\0\xff"), ("S2", b""), ("V3", b"\x01\xab\0")]
    cases += [("<M8", "NaT"), ("<M8[s]", "NaT"), (">m8[10us]", "NaT"), ("<m8", 3)]
    for unit in [*UNITS, "25s", "3M"]:
        cases += [(f"<M8[{unit}]", -98765), (f">M8[{unit}]", 54321)]
        cases += [(f"<m8[{unit}]", -7)]
    cases += [
        ([("x", "<f4"), ("name", "<U2"), ("ok", "?")], (1.5, "hi", True)),
        ([("p", [("a", "<i2"), ("b", "S2")]), ("q", "<u8")], ((-2, b"z"), 9)),
        ([("a", ">i2", (2, 2)), ("b", "<f8")], ([[1, 2], [3, 4]], 0.5)),
        (
            [("s", [("u", "u1"), ("v", ">u4")], (2,)), ("w", "<u2")],
            ([(1, 2), (3, 4)], 5),
        ),
    ]
    return [element(kind, value) for kind, value in cases]


def main() -> None:
    warnings.simplefilter("ignore")
    sections = {
        "floats": [small_float(n) for n in SMALL_FLOATS],
        "elements": elements(),
    }
    parts = [f'"{name}": [\n' + ",\n".join(json.dumps(c) for c in cases) + "\n]" for name, cases in sections.items()]
    Path(__file__).with_name("vectors.json").write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    main()
