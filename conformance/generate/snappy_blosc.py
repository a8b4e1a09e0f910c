"""Blosc frames with Snappy inside, which numcodecs is built without."""

import struct

import numpy as np


def snappy(data: bytes) -> bytes:
    out, length = bytearray(), len(data)
    while length > 0x7F:
        out.append(length & 0x7F | 0x80)
        length >>= 7
    out.append(length)
    at = 0
    while at < len(data):
        piece = data[at : at + 8]
        earlier = data.rfind(piece, max(0, at - 0xFFFF), at + len(piece) - 1)
        if earlier < 0:
            out += bytes([len(piece) - 1 << 2]) + piece
        else:
            out += struct.pack("<BH", len(piece) - 1 << 2 | 2, at - earlier)
        at += len(piece)
    return bytes(out)


def shuffled(data: bytes, size: int, shuffle: int) -> bytes:
    count = len(data) // size
    elements = np.frombuffer(data, "u1", count * size).reshape(count, size)
    if shuffle == 1:
        return bytes(elements.T.tobytes()) + data[count * size :]
    if shuffle == 2 and count % 8 == 0:
        bits = np.unpackbits(elements, axis=1, bitorder="little")
        return bytes(np.packbits(bits.T, axis=1, bitorder="little").tobytes()) + data[count * size :]
    return data


def snappy_frame(data: bytes, size: int, shuffle: int) -> bytes:
    """Return a frame of one block that is not split, or of the bytes as they are if that is no longer."""
    snappy_format, unsplit, copied = 2 << 5, 0x10, 0x02
    flags = snappy_format | unsplit | (0, 1, 4)[shuffle]
    block = snappy(shuffled(data, size, shuffle))
    body = struct.pack("<II", 20, len(block)) + block
    if len(body) >= len(data):
        flags, body = flags | copied, data
    return struct.pack("<4B3I", 2, 1, flags, size, len(data), len(data), 16 + len(body)) + body
