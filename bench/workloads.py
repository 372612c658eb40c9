"""Reads the .sim files of a folder of workloads, for scripts that run compiled code. Needs numpy."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4",
    "uint": "u4", "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip


@dataclass
class Argument:
    name: str
    space: str  # global, local or value
    header: dict[str, str]
    data: Any


@dataclass
class Workload:
    sim: Path
    source: Path
    kernel: str
    global_size: list[int]
    local_size: list[int]
    arguments: list[Argument]

    @property
    def options(self) -> list[str]:
        return re.findall(r"-cl-std=\S+", self.sim.read_text())

    def gives_expected(self, buffers: list[Any]) -> bool:
        """Integers must be equal; floats may differ as two conforming maths libraries do."""
        want = re.findall(r"\] = (\S+)", self.sim.with_suffix(".out").read_text())
        for argument, got in zip(self.arguments, buffers, strict=True):
            if "dump" in argument.header:
                words, want = want[: got.size], want[got.size :]
                if got.dtype.kind == "f":
                    same = np.allclose(got, [float(word) for word in words], rtol=1e-4, atol=1e-5, equal_nan=True)
                else:
                    same = got.tolist() == [int(word, 0) for word in words]
                if not same:
                    return False
        return not want


def read_argument(declaration: str, header_text: str, body: str) -> Argument:
    header = dict(word.partition("=")[::2] for word in header_text.split())
    words = re.findall(r"\w+", declaration)
    names = [*header, *(word.rstrip("0123456789") for word in words)]
    kind = np.dtype(TYPES[next(name for name in names if name in TYPES)])
    count = int(header["size"]) // kind.itemsize

    def numbers(texts: list[str]) -> Any:
        base = 16 if "hex" in header else 10
        return np.array([float(text) if kind.kind == "f" else int(text, base) for text in texts], kind)

    if "range" in header:
        start, step, _ = numbers(header["range"].split(":"))
        data = np.append(start, np.full(count - 1, step, kind)).cumsum(dtype=kind)
    else:
        data = np.resize(numbers(body.split() or [header.get("fill", "0")]), count)
    space = "value" if "*" not in declaration else "local" if {"local", "__local"} & {*words} else "global"
    return Argument(words[-1], space, header, data)


def read(sim: Path) -> Workload:
    text = re.sub(r"#.*", "", sim.read_text())
    name, kernel, *sizes = text.partition("<")[0].split()
    source = sim.parent / name
    declarations = re.findall(rf"void\s+{kernel}\s*\(([^)]*)\)", source.read_text())[0].split(",")
    entries = re.findall(r"<([^>]*)>([^<]*)", text)
    arguments = [read_argument(declared, *entry) for declared, entry in zip(declarations, entries, strict=True)]
    return Workload(sim, source, kernel, [*map(int, sizes[:3])], [*map(int, sizes[3:])], arguments)


def read_all(folders: list[Path]) -> list[Workload]:
    return [read(sim) for folder in folders for sim in sorted(folder.glob("*.sim"))]
