"""Write the conformance fixtures.

usage: generate.py OUTPUT.tar.zst

Run it under the Python that has zarr-python, with GOZARR_TENSORSTORE_PYTHON naming the
one that has TensorStore. The same versions of both always give the same bytes. It prints
who wrote how many fixtures, and why the peers could not read the others.
"""

import collections
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numcodecs

import reference
from case import Case, build
from design import FACTORS, Levels, design
from elements import JSON, raw
from image_chunks import image_chunks
from oddities import oddities
from zfp_chunks import zfp_chunks

PEERS = ["tensorstore", "zarr-python"]
SPECIFICATION = "specification"


def extra_cases() -> list[tuple[str, Levels]]:
    """Chunks large enough for several Blosc, zstd and deflate blocks, and keys of two digits."""
    base = {factor: levels[0] for factor, levels in FACTORS.items()} | {"format": "3"}
    cases = []
    for i, name in enumerate(FACTORS["compressor"][1:]):
        for variant in FACTORS["variant"] if name.startswith("blosc") else ["1"]:
            element = ("float32", "int16", "float64")[(i + int(variant)) % 3]
            large = {"type": element, "compressor": name, "variant": variant, "shape": "large"}
            cases.append((PEERS[i % 2], base | large))
    for i, keys in enumerate(FACTORS["keys"]):
        cases.append((PEERS[i % 2], base | {"type": "int16", "shape": "many", "keys": keys}))
    return cases


def name_of(number: int, levels: Levels) -> str:
    telling = [levels[factor].removeprefix("numcodecs.") for factor in ("type", "filter", "compressor", "wrapper")]
    shards = [] if levels["sharding"] == "none" else ["shard-" + levels["sharding"]]
    parts = [f"{number:04d}", "v" + levels["format"], *telling, *shards, levels["shape"]]
    return "-".join(part for part in parts if part != "none")


def ask(peer: str, jobs: list[JSON], folder: Path) -> list[JSON]:
    python = sys.executable if peer == "zarr-python" else os.environ["GOZARR_TENSORSTORE_PYTHON"]
    (folder / "jobs.json").write_text(json.dumps(jobs))
    command = [python, "-B", str(Path(__file__).with_name("peer.py")), peer, str(folder / "jobs.json")]
    return list(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def objection(case: Case, result: JSON) -> str:
    """Return what is wrong with a peer's reading of a case, or nothing."""
    if "error" in result:
        return re.sub(
            r".*Error parsing | \[(source locations|tensorstore_spec).*", "", result["error"].splitlines()[0]
        )[:120]
    right = {"sha256": hashlib.sha256(raw(case.expected)).hexdigest(), "shape": case.shape}
    return "" if result == right else "reads other values"


def save(folder: Path, files: dict[str, bytes]) -> None:
    for key, data in files.items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(data)


def load(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def try_peer(peer: str, cases: dict[str, Case], folder: Path) -> tuple[dict[str, str], set[str]]:
    """Return the peer's objection to each reference store, and the cases that it also wrote correctly."""
    jobs = [{"path": str(folder / SPECIFICATION / name), "format": case.zarr_format} for name, case in cases.items()]
    objections = {name: objection(cases[name], r) for name, r in zip(cases, ask(peer, jobs, folder), strict=True)}
    if peer == "zarr-python":  # it gets through only the frames that happen to be stored as they are
        objections |= {name: "numcodecs has no Snappy" for name in cases if "blosc-snappy" in name}
    readable = {name: case for name, case in cases.items() if not objections[name]}
    writes = [
        {
            "path": str(folder / peer / name),
            "format": case.zarr_format,
            "document": case.document(),
            "values": str(folder / "values" / name),
            "region": case.region,
        }
        for name, case in readable.items()
    ]
    results = zip(readable, ask(peer, writes, folder), strict=True)
    return objections, {name for name, result in results if not objection(cases[name], result)}


def recipe(case: Case) -> JSON:
    """Describe a case so that it can be created without its metadata document."""
    levels, codecs = case.levels, case.codecs
    if case.zarr_format == 2 and levels["endian"] == "big":
        # These filters are handed big-endian bytes, so they come after the serializer.
        codecs = sorted(codecs, key=lambda codec: {"transpose": 0, "bytes": 1}.get(codec["name"], 2))
    return {
        "format": case.zarr_format,
        "type": case.element.v3 if case.zarr_format == 3 else case.element.numpy_json("little"),
        "chunks": [lengths[0] for lengths in case.edges],
        "edges": case.edges if levels["grid"] == "rectilinear" else None,
        "fill": None if levels["fill"] == "null" else raw(case.fill).hex(),
        "codecs": codecs,
        "region": case.region,
    }


def designed_fixtures(planned: list[tuple[str, Levels]], pack: dict[str, bytes], folder: Path) -> list[JSON]:
    cases = {name_of(i, levels): build(levels) for i, (_, levels) in enumerate(planned)}
    for name, case in cases.items():
        big = case.levels["endian"] == "big"
        files = reference.store(case.document(), case.element, case.expected, case.edges, case.fill, big)
        save(folder / SPECIFICATION / name, files)
        save(folder / "values", {name: raw(case.values)})
    tried = {peer: try_peer(peer, cases, folder) for peer in PEERS}
    entries = []
    for (intended, _), (name, case) in zip(planned, cases.items(), strict=True):
        able = [peer for peer in PEERS if name in tried[peer][1]]
        writer = intended if intended in able else next(iter(able), SPECIFICATION)
        pack |= {f"stores/{name}/{key}": data for key, data in load(folder / writer / name).items()}
        pack |= {f"expected/{name}": raw(case.expected), f"written/{name}": raw(case.values)}
        unread = {peer: tried[peer][0][name] for peer in PEERS if tried[peer][0][name]}
        described = {"name": name, "writer": writer, "levels": case.levels, "shape": case.shape}
        entries.append(described | {"recipe": recipe(case), "unread": unread})
    return entries


def odd_fixtures(pack: dict[str, bytes]) -> list[JSON]:
    entries = []
    for oddity in [*oddities(), *zfp_chunks(), *image_chunks()]:
        pack |= {f"stores/{oddity.name}/{key}": data for key, data in oddity.files.items()}
        entry: JSON = {"name": oddity.name, "writer": SPECIFICATION, "error": oddity.error}
        if oddity.expected is not None:
            pack[f"expected/{oddity.name}"] = raw(oddity.expected)
            entry["shape"] = oddity.expected.shape
        entries.append(entry)
    return entries


def archive(pack: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in sorted(pack.items()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return bytes(numcodecs.Zstd(level=19, checksum=True).encode(buffer.getvalue()))


def main() -> None:
    planned, impossible = design()
    pack: dict[str, bytes] = {}
    with tempfile.TemporaryDirectory() as folder:
        designed = designed_fixtures(planned + extra_cases(), pack, Path(folder))
    manifest = {"factors": FACTORS, "impossible": impossible, "fixtures": designed + odd_fixtures(pack)}
    pack["manifest.json"] = json.dumps(manifest).encode()
    Path(sys.argv[1]).write_bytes(archive(pack))
    print("writers:", dict(collections.Counter(entry["writer"] for entry in designed)))
    reasons = collections.Counter(f"{peer}: {why}" for entry in designed for peer, why in entry["unread"].items())
    for reason, count in sorted(reasons.items()):
        print(f"{count:4d} {reason}")


if __name__ == "__main__":
    main()
