"""A pairwise covering design: every two levels that can meet do meet in some case."""

import itertools
import random
from collections.abc import Callable, Iterator
from typing import TypeAlias

from elements import CORE, SMALL_FLOATS, SMALL_INTEGERS, TENSORSTORE_EXTRAS, TYPES

Levels: TypeAlias = dict[str, str]
Pair: TypeAlias = tuple[tuple[str, str], tuple[str, str]]
Rule: TypeAlias = tuple[tuple[str, ...], Callable[..., bool]]

BLOSCS = ["blosc-" + name for name in ("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd")]
INTEGERS = [name for name in CORE if "int" in name]
FLOATS = ["float16", "float32", "float64"]
WIDE_COMPLEX = ["complex64", "complex128", *("complex_" + name for name in [*FLOATS, "bfloat16"])]
SUB_BYTE = [name for name, element in TYPES.items() if 0 < element.bits < 8]
PACKABLE = [*SUB_BYTE, *INTEGERS, "float32", "float64", "bfloat16"]
PACKABLE += ["complex_float32", "complex_float64", "complex_bfloat16"]
FILTER_TYPES = {
    "none": list(TYPES),
    "reshape": list(TYPES),
    "bitround": [*FLOATS, "bfloat16", *WIDE_COMPLEX, *INTEGERS, "numpy.datetime64", "numpy.timedelta64"],
    "scale_offset": [*INTEGERS, *FLOATS, "bfloat16"],
    "cast_value": [*INTEGERS, *FLOATS, *SMALL_INTEGERS, *SMALL_FLOATS],
    "numcodecs.bitround": FLOATS,
    "numcodecs.delta": INTEGERS + FLOATS,
    "numcodecs.fixedscaleoffset": [*FLOATS, "int16", "int32", "int64"],
    "numcodecs.quantize": FLOATS,
    "numcodecs.astype": INTEGERS + FLOATS,
    "numcodecs.categorize": ["fixed_length_utf32"],
    "numcodecs.packbits": ["bool"],
}
# Filters that keep each element in its place, and so can stand before a shard.
ELEMENTWISE = ["bitround", "scale_offset", "cast_value", "numcodecs.astype", "numcodecs.quantize"]

FACTORS = {
    "type": list(TYPES),
    "compressor": ["none", "zstd", "gzip", "zlib", "lz4", "bz2", "lzma", *BLOSCS],
    "filter": list(FILTER_TYPES),
    "wrapper": ["none", "crc32c", "crc32", "adler32", "fletcher32", "jenkins_lookup3", "base64", "shuffle"],
    "sharding": ["none", "end", "start", "odd-index", "nested", "transposed", "filtered", "compressed"],
    "shape": ["scalar", "empty", "line", "exact", "edge", "oversize"],
    "keys": ["default/", "default.", "v2.", "v2/"],
    "fill": ["zero", "value", "nan", "null"],
    "order": ["C", "F", "rotated"],
    # Picks among each codec's settings: the Blosc shuffle, a level, a container.
    "variant": ["0", "1", "2"],
    "format": ["2", "3"],
    "endian": ["little", "big"],
    "serializer": ["plain", "packbits"],
    "grid": ["regular", "rectilinear"],
    "written": ["all", "part"],
    # Whether v3 calls zstd, gzip, blosc and crc32c by their numcodecs names.
    "names": ["own", "numcodecs"],
}


def only(factor: str, *levels: str) -> Rule:
    return (factor,), lambda level: level in levels


def never(**levels: list[str]) -> Rule:
    """Forbid the cases in which every one of these factors has one of the given levels."""
    return (tuple(levels), lambda *given: not all(g in bad for g, bad in zip(given, levels.values(), strict=True)))


def but(factor: str, *levels: str) -> list[str]:
    return [level for level in FACTORS[factor] if level not in levels]


def types_where(test: Callable[..., object]) -> list[str]:
    return [name for name, element in TYPES.items() if test(element)]


NUMCODECS_FILTERS = [name for name in FILTER_TYPES if name.startswith("numcodecs.")]
WITH_NAN = [*FLOATS, *WIDE_COMPLEX, "bfloat16", "float8_e4m3fnuz", "float8_e8m0fnu", "numpy.datetime64"]

# What the formats themselves rule out.
FORMAT_RULES: list[Rule] = [
    (("filter", "type"), lambda name, element: element in FILTER_TYPES[name]),
    never(format=["2"], type=types_where(lambda e: e.v2 is None)),
    never(format=["3"], type=types_where(lambda e: e.v3 is None)),
    never(format=["2"], filter=but("filter", "none", *NUMCODECS_FILTERS)),
    never(format=["2"], sharding=but("sharding", "none")),
    never(format=["2"], keys=["default/", "default."]),
    never(format=["2"], order=["rotated"]),
    never(format=["2"], serializer=["packbits"]),
    never(format=["2"], grid=["rectilinear"]),
    never(format=["2"], names=["numcodecs"]),
    never(format=["3"], fill=["null"]),
    never(endian=["big"], type=types_where(lambda e: not e.ordered)),
    never(endian=["big"], format=["2"], type=["bfloat16"]),
    never(endian=["big"], format=["2"], filter=["numcodecs.bitround"]),
    never(endian=["big"], serializer=["packbits"]),
    never(serializer=["packbits"], type=but("type", *PACKABLE)),
    never(serializer=["packbits"], filter=but("filter", "none", "reshape", "bitround")),
    never(wrapper=["shuffle"], serializer=["packbits"]),
    never(wrapper=["shuffle"], type=types_where(lambda e: e.variable)),
    never(sharding=["filtered"], filter=but("filter", *ELEMENTWISE)),
    never(sharding=["compressed"], compressor=["none"], wrapper=["none", "shuffle"]),
    never(order=["rotated"], shape=["scalar", "line", "exact"]),
    never(shape=["scalar"], grid=["rectilinear"]),
    never(shape=["scalar"], sharding=["transposed"]),
    never(fill=["nan"], type=but("type", *WITH_NAN)),
    never(fill=["nan"], filter=["numcodecs.delta", "numcodecs.fixedscaleoffset", "scale_offset", "cast_value"]),
    never(fill=but("fill", "null"), type=["vlen-array"]),
    never(names=["numcodecs"], compressor=but("compressor", "zstd", "gzip", *BLOSCS), wrapper=but("wrapper", "crc32c")),
]

# What each peer is expected to write. These only steer the design, so that a pair
# goes to a peer whenever one has it; what a peer does is found by trying.
TENSORSTORE_RULES: list[Rule] = [
    only("type", *CORE, *TENSORSTORE_EXTRAS),
    only("compressor", "none", "zstd", "gzip", "zlib", "bz2", *BLOSCS),
    only("filter", "none"),
    only("wrapper", "none", "crc32c"),
    only("sharding", "none", "end", "start", "odd-index", "nested", "transposed"),
    only("serializer", "plain"),
    only("grid", "regular"),
    only("names", "own"),
    never(format=["3"], compressor=["zlib", "bz2"]),
    never(format=["2"], wrapper=["crc32c"]),
    never(format=["2"], order=["F"], shape=["scalar", "line"]),
    never(sharding=["transposed"], shape=["edge", "oversize"]),
]
ZARR_RULES: list[Rule] = [
    only("type", *CORE, *types_where(lambda e: e.kind not in ("int", "uint", "float", "complex", "ragged"))),
    never(type=["r24", "struct-subarrays"]),
    never(compressor=["blosc-snappy"]),
    only("filter", "none", "scale_offset", *NUMCODECS_FILTERS),
    only("serializer", "plain"),
    never(format=["3"], filter=["numcodecs.categorize"]),
]
PHASES = {"tensorstore": TENSORSTORE_RULES, "zarr-python": ZARR_RULES, "specification": []}


def pairs_of(levels: Levels) -> Iterator[Pair]:
    return itertools.combinations([(factor, levels[factor]) for factor in FACTORS], 2)


def all_pairs() -> Iterator[Pair]:
    for a, b in itertools.combinations(FACTORS, 2):
        for x, y in itertools.product(FACTORS[a], FACTORS[b]):
            yield (a, x), (b, y)


def narrow(domains: dict[str, list[str]], rules: list[Rule]) -> bool:
    """Drop the levels that break a rule whose other factors are decided; report whether any case is left."""
    changed = True
    while changed:
        changed = False
        for factors, holds in rules:
            undecided = [factor for factor in factors if len(domains[factor]) > 1] or [factors[0]]
            if len(undecided) > 1:
                continue
            free = undecided[0]
            kept = [x for x in domains[free] if holds(*(x if f == free else domains[f][0] for f in factors))]
            if not kept:
                return False
            changed |= len(kept) < len(domains[free])
            domains[free] = kept
    return True


def complete(domains: dict[str, list[str]], rules: list[Rule], wanted: set[Pair], rng: random.Random) -> Levels | None:
    """Search for a case within the domains, preferring levels that cover wanted pairs."""
    if not narrow(domains, rules):
        return None
    decided = {factor: levels[0] for factor, levels in domains.items() if len(levels) == 1}
    factor = next((factor for factor in FACTORS if factor not in decided), None)
    if factor is None:
        return decided

    def gain(level: str) -> int:
        mine = (factor, level)
        return sum((mine, other) in wanted or (other, mine) in wanted for other in decided.items())

    for level in sorted(rng.sample(domains[factor], len(domains[factor])), key=gain, reverse=True):
        if found := complete(domains | {factor: [level]}, rules, wanted, rng):
            return found
    return None


def design() -> tuple[list[tuple[str, Levels]], list[Pair]]:
    """Return the cases, each with its intended writer, and the pairs that no case can have."""
    rng, wanted, cases = random.Random(3), set(all_pairs()), []
    for writer, rules in PHASES.items():
        for pair in all_pairs():
            if pair not in wanted:
                continue
            domains = FACTORS | {factor: [level] for factor, level in pair}
            if levels := complete(domains, FORMAT_RULES + rules, wanted, rng):
                wanted.difference_update(pairs_of(levels))
                cases.append((writer, levels))
    return cases, sorted(wanted)
