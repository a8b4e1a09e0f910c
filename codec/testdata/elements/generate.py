"""Write vectors.json: chunks that numcodecs (v2) and zarr-python (v3) encode and decode."""

import json
import warnings
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from numcodecs.compat import ensure_bytes

Case = dict[str, Any]
SHAPE = (3, 7)
rng = np.random.default_rng(5)


def raw(array: Any, item: Any = None) -> str:
    """Give elements in C order and little-endian; objects after their lengths."""
    if array.dtype.kind not in "OT":
        return str(array.astype(array.dtype.newbyteorder("<")).tobytes().hex())
    out = b""
    for x in array.flat:
        if item:
            x = x.astype(np.dtype(item).newbyteorder("<")).tobytes()
        data = x.encode() if isinstance(x, str) else x
        out += len(data).to_bytes(4, "little") + data
    return out.hex()


def v2(array: Any, *filters: Case, order: Any = "C") -> Case:
    codecs = [numcodecs.get_codec(f) for f in filters]
    stored = np.asarray(array, order=order)
    for codec in codecs:
        stored = codec.encode(stored)
    back = stored = ensure_bytes(stored)
    for codec in reversed(codecs):
        back = codec.decode(back)
    if array.dtype != object:
        back = np.frombuffer(ensure_bytes(back), array.dtype)
    item = filters[0]["dtype"] if filters[0]["id"] == "vlen-array" else None
    document = {
        "zarr_format": 2,
        "shape": SHAPE,
        "chunks": SHAPE,
        "dtype": array.dtype.str,
        "fill_value": None,
        "order": order,
        "filters": [codec.get_config() for codec in codecs],
        "compressor": None,
    }
    return {
        "v2": document,
        "input": raw(array, item),
        "stored": stored.hex(),
        "output": raw(back.reshape(SHAPE, order=order), item),
    }


def v3(array: Any, *filters: Case, fill: Any = None) -> Case:
    objects: dict[str, Any] = {}
    chain = [
        {
            "name": f["id"] if "_" in f["id"] else "numcodecs." + f["id"],
            "configuration": {k: v for k, v in f.items() if k != "id"},
        }
        for f in filters
    ]
    z = zarr.create_array(
        objects,
        shape=SHAPE,
        chunks=SHAPE,
        dtype=array.dtype,
        filters=chain,
        compressors=None,
        fill_value=fill,
    )
    z[...] = array
    return {
        "v3": json.loads(objects["zarr.json"].to_bytes()),
        "input": raw(array),
        "stored": objects["c/0/0"].to_bytes().hex(),
        "output": raw(z[...]),
    }


def uniform(low: float, high: float, kind: str) -> Any:
    return rng.uniform(low, high, SHAPE).astype(kind)


def choice(values: list[Any], kind: Any) -> Any:
    pool = np.empty(len(values), dtype=kind)
    for i, value in enumerate(values):
        pool[i] = value
    return pool[np.arange(21) * 5 % len(values)].reshape(SHAPE)


def typed(name: str, array: Any, astype: str, **more: Any) -> tuple[Any, Case]:
    return array, {"id": name, "dtype": array.dtype.str, "astype": astype, **more}


def filters() -> list[tuple[Any, Case]]:
    cases = []
    for kind, astype in [("<i8", "i1"), (">i4", ">i2"), ("<u4", "i1"), ("u1", "<i8")]:
        cases.append(typed("delta", uniform(0, 100, kind), astype))
    for kind in ["i1", "<u2", "<i4", ">u8"]:
        noise = np.frombuffer(rng.bytes(21 * np.dtype(kind).itemsize), kind)
        cases.append(typed("delta", noise.reshape(SHAPE), kind))
    for kind, astype in [("f2", "f2"), ("f4", "f4"), ("f4", "f8"), ("f8", "f4")]:
        cases.append(typed("delta", uniform(-50, 50, kind) ** 2, astype))
    waves = np.exp(1j * uniform(0, 6, "f8"))
    ticks = uniform(-1e6, 1e6, "i8")
    cases += [
        typed("delta", waves.astype("c8"), "c8"),
        typed("delta", uniform(0, 999, "<i4"), "<f4"),
        typed("delta", ticks.view("m8[s]"), "<m8[s]"),
        typed("delta", np.arange(21).reshape(SHAPE) > 19, "?"),
        (ticks.view("M8[s]"), {"id": "delta", "dtype": "<i8"}),
    ]
    for kind, astype, offset, scale in [
        ("<f8", "u1", 1000, 10),
        ("<f4", "<i4", 273.15, 1000.0),
        (">f4", ">i2", 1000.1, 3.3),
        ("<f2", "<i2", 1000, 1.7),
        ("<f8", "<f4", 999.9, 33.3),
        ("<f8", "<f2", 999.9, 33.3),
        ("<i4", "<i2", 1, 0.3),
        ("<i2", "u1", 1000, 2),
        ("<u2", "<f4", 0.5, 7),
    ]:
        array = uniform(1000, 1025, kind)
        cases.append(typed("fixedscaleoffset", array, astype, offset=offset, scale=scale))
    cases.append(typed("fixedscaleoffset", ticks + 2**60, "<i4", offset=2**60, scale=1))
    for kind, astype, digits in [
        ("<f8", "<f8", 3),
        ("<f8", "<f2", -1),
        (">f4", ">f4", 1),
        ("<f2", "<f4", 1),
        ("<f8", "<f4", 0),
        ("<f8", "<f8", 11),
    ]:
        array = uniform(-300, 300, kind)
        array[0, :3] = [np.nan, -np.inf, -0.0]
        cases.append(typed("quantize", array, astype, digits=digits))
    for kind, keep in [("f2", 3), ("f4", 1), ("f4", 10), ("f4", 23), ("f8", 20)]:
        array = uniform(-300, 300, kind)
        array[0, :3] = [np.nan, np.inf, -0.0]
        cases.append((array, {"id": "bitround", "keepbits": keep}))
    cases.append((uniform(-9, 9, "f8"), {"id": "bitround", "keepbits": 0}))
    words = choice(["ab", "", "xyz"], "<U3")
    for array, astype in [
        (uniform(-9, 9, "f8"), "<f2"),
        (uniform(-99, 99, ">f4"), ">i2"),
        (uniform(-99, 99, "i4"), "<u4"),
        (uniform(0, 255, "i8"), "u1"),
        (uniform(-99, 99, "i2"), "<f4"),
        (uniform(0, 1, "f8") > 0.5, "<f4"),
        (waves, "<c8"),
        (ticks.view("M8[s]"), "<i4"),
        ((ticks * 1000).view("M8[ms]"), "<M8[s]"),
        (ticks.view("m8[h]"), "<m8[s]"),
        (words, "S3"),
    ]:
        types = {"decode_dtype": array.dtype.str, "encode_dtype": astype}
        cases.append((array, {"id": "astype", **types}))
    cases.append((uniform(0, 1, "f8") > 0.5, {"id": "packbits"}))
    return cases


def main() -> None:
    warnings.simplefilter("ignore")
    cases = []
    for i, (array, config) in enumerate(filters()):
        # numcodecs' bitround scrambles a chunk in order F: it returns a copy in order C.
        order = "C" if config["id"] == "bitround" else "CF"[i % 2]
        cases.append(v2(array, config, order=order))
        if config["id"] == "quantize" and config["astype"] != config["dtype"]:
            continue  # zarr-python cannot read these back in v3.
        if array.dtype.itemsize == 1:
            continue  # Nor does it give a byte order to a type that a filter widens.
        if ">" not in json.dumps(config) and i % 2 == 0 and array.dtype.kind in "fiub":
            cases.append(v3(array, config))
    scaled, scale = typed("fixedscaleoffset", uniform(0, 9, "f8"), "<i4", offset=1, scale=9)
    delta = {"id": "delta", "dtype": "<i4", "astype": "<i2"}
    cases += [v2(scaled, scale, delta), v3(scaled, scale, delta)]
    cases.append(v3(scaled, {"id": "fixedscaleoffset", "offset": 1, "scale": 9}))
    cases.append(v3(scaled, {"id": "astype", "encode_dtype": "float32"}))
    cases.append(v3(scaled, {"id": "quantize", "digits": 2}))
    cases.append(v3(scaled > 4, {"id": "packbits"}))
    for kind in ["f2", "f4", "f8"]:
        config = {"id": "scale_offset", "offset": 5.1, "scale": 0.3}
        cases.append(v3(uniform(-99, 99, kind), config, fill=np.nan))
    for kind, factor in [("i1", -2), ("u2", 300), ("i8", 2**55), ("u8", 2**57)]:
        config = {"id": "scale_offset", "offset": 3, "scale": factor}
        cases.append(v3(uniform(3, 60, kind), config, fill=3))
    labels = ["añ", "", "😀", "Ā"]
    texts, blobs = choice(labels, object), choice([b"\0\xff", b"", b"abc"], object)
    cases.append(v3(texts.astype("T")))
    for order in "CF":
        cases.append(v2(texts, {"id": "vlen-utf8"}, order=order))
        cases.append(v2(blobs, {"id": "vlen-bytes"}, order=order))
        for kind in ["<f4", ">i2"]:
            lists = choice([np.arange(n, dtype=kind) for n in (3, 0, 1, 2)], object)
            cases.append(v2(lists, {"id": "vlen-array", "dtype": kind}, order=order))
        for kind, astype in [("O", "u1"), ("O", ">u2"), ("<U3", "u1"), (">U2", "<i4")]:
            known = ["😀", "unused", "añ", "Ā"]
            pair = typed("categorize", choice(labels, kind), astype, labels=known)
            cases.append(v2(*pair, order=order))
    text = "[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases)
    Path(__file__).with_name("vectors.json").write_text(text + "\n]\n")


if __name__ == "__main__":
    main()
