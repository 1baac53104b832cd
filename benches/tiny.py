"""Debs and rpms of one file. Starting dpkg-deb and rpmbuild for each would take longer than all that is measured."""

import gzip
import hashlib
import io
import struct
import tarfile
from pathlib import Path

Value = str | list[str] | list[int] | bytes


def deb(folder: Path, name: str, version: str, pin: str) -> None:
    def archive(path: str, text: str) -> bytes:
        plain, member = io.BytesIO(), tarfile.TarInfo(path)
        member.size = len(text)
        with tarfile.open(fileobj=plain, mode="w", format=tarfile.GNU_FORMAT) as tar:
            tar.addfile(member, io.BytesIO(text.encode()))
        return gzip.compress(plain.getvalue(), 1, mtime=0)

    control = (
        f"Package: {name}\nVersion: {version}-1\nArchitecture: amd64\nMaintainer: Bench <bench@example.org>\n"
        f"Depends: libc6{f', {pin} (= {version}-1)' if pin != name else ''}\nDescription: A package to count\n"
    )
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": archive("./control", control),
        "data.tar.gz": archive(f"./opt/{name}", version),
    }
    with (folder / f"{name}_{version}.deb").open("wb") as file:
        file.write(b"!<arch>\n")
        for member, data in members.items():
            file.write(f"{member:<16}{0:<12}0     0     100644  {len(data):<10}`\n".encode())
            file.write(data + b"\n" * (len(data) % 2))


def header(tags: dict[int, Value]) -> bytes:
    """Bytes are 16-bit numbers."""
    index, data = b"", b""
    for tag, value in sorted(tags.items()):
        if isinstance(value, str):
            kind, count, packed = 6, 1, value.encode() + b"\0"
        elif isinstance(value, bytes):
            kind, count, packed = 3, len(value) // 2, value
        elif isinstance(value[0], str):
            kind, count, packed = 8, len(value), "".join(f"{text}\0" for text in value).encode()
        else:
            kind, count, packed = 4, len(value), struct.pack(f">{len(value)}I", *value)
        data += bytes(-len(data) % {3: 2, 4: 4}.get(kind, 1))
        index += struct.pack(">4I", tag, kind, len(data), count)
        data += packed
    return b"\x8e\xad\xe8\x01\0\0\0\0" + struct.pack(">2I", len(tags), len(data)) + index + data


def rpm(folder: Path, name: str, version: str, pin: str) -> None:
    def member(path: str, text: str) -> bytes:
        fields = [1, 0o100644, 0, 0, 1, 0, len(text), 0, 0, 0, 0, len(path) + 1, 0]
        parts = ["070701" + "".join(f"{field:08x}" for field in fields) + path + "\0", text]
        return b"".join(part.encode() + bytes(-len(part) % 4) for part in parts)

    payload = gzip.compress(member(f"./opt/{name}", version) + member("TRAILER!!!", ""), 1, mtime=0)
    main = header({
        1000: name, 1001: version, 1002: "1", 1004: "A package to count", 1014: "MIT", 1021: "linux", 1022: "x86_64",
        1044: "bench.src.rpm", 1047: [name], 1112: [8], 1113: [f"{version}-1"],  # its source, and what it provides
        1048: [8], 1049: [pin], 1050: [f"{version}-1"],  # what it requires
        1028: [len(version)], 1030: struct.pack(">H", 0o100644), 1116: [0], 1117: [name], 1118: ["/opt/"],  # its file
        5092: [hashlib.sha256(payload).hexdigest()], 5093: [8],  # its payload's digest
    })  # fmt: skip
    signature = header({273: hashlib.sha256(main).hexdigest(), 1000: [len(main) + len(payload)]})
    lead = struct.pack(">4s2B2H66s2H16x", b"\xed\xab\xee\xdb", 3, 0, 0, 1, name.encode(), 1, 5)
    (folder / f"{name}-{version}.rpm").write_bytes(lead + signature + bytes(-len(signature) % 8) + main + payload)
