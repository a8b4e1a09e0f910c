"""What pco 1.0.3 makes of the stored chunk in oddities.py, since neither peer has that library.

Each is the output of `streams compress`, from internal/compress/pco/testdata/streams.rs, for the
array that numcodecs would hand to the library.
"""

from base64 import b64decode

PCO = {
    # STORED
    "ints": b64decode("cGNvIQMACEsEAQMrAQAQgQIABfX//z+APgAAABAA/P//fzxH9iewFnGwFoGxu/cAAA=="),
    # STORED.T
    "transposed": b64decode("cGNvIQMACEsEAQMrAQAQgQIAlvb//z9AmgAAABAA/P//f3/tzUai2LZ074W6SJtMp2bLSD7PvkGNSmhp1PwDAA=="),
    # STORED[0, 0]
    "scalar": b64decode("cGNvIQMAQAQBAwAAAAAQAOD///8DAAA="),
    # STORED through numcodecs' Delta, as int16
    "deltas": b64decode("cGNvIQMACEsEAQgrAQAAOABQUP8DAPx/YD4AEACTU6hCaUAAS0AAM339UwAA"),
    # STORED as int64
    "ticks": b64decode("cGNvIQMACEsEAQQrAQAQgQIABfX///////8/AH0AAAAAAAAAIAD8////////fzxH9iewFnGwFoGxu/cAAA=="),
    # STORED as int64, with its bytes swapped
    "swapped ticks": b64decode(
        "cGNvIQMACEsEAQQrAQAQgQMAhf///////381gEIAAAAAAAAAICAdAAAAAAAAIBAA/////////3wYJYdeu77DTL6bJvjnG/zdiqJhoiTkAgA="
    ),
    # STORED as float32
    "floats": b64decode(
        "cGNvIQMACEsEAQUrAQACAAD4G4EDAIX0//8/ID0AAAAQUBAAAAAEIAAAAAAACAD7//9/LhaVam91aQjl4j7uUxTvx7zI29UNzwQA"
    ),
    # STORED as float32, viewed as int32
    "bits": b64decode(
        "cGNvIQMACEsEAQMrAQABAAACEIIGgAX8/f8/QAHB//8PUMD///8DkP3///8EBQQBAEAgwYAAABDAAUAvAAAAAKAAAIAAANgAAEAAAAQCAAD+"
        "////QivXh51AKijds+QKr8T3dM+SK7wS39M9S67wSnxP9yy56ivxzd3b4AovQve8Z9urL5ja3Z2Cqd3dKZja3Z2Cqd3dKZja3Z2Cqd3dKZja"
        "3Z2Cqd3dKZja3Z2Cqd3dKZja3Z0SEX/Dv9NEAsPVpCkR8Tf8e00sMNxJEDAQf8a+c8yCNazkN0ZEB5ja3Z2Cqd3dKbEzZdIAAA=="
    ),
}
