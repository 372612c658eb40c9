"""Gathers valid launches, each with a source that has one kernel."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/random_kernels"))

from kernels import COUNTERS, OUTPUT_WORDS, PRELUDE, generate  # noqa: E402
from values import INPUT_WORDS  # noqa: E402

COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
KERNEL = re.compile(r"^[^\n;{}]*\b(?:__)?kernel\s+void\s+(\w+)\s*\([^{;]*\{", re.MULTILINE)


@dataclass
class Launch:
    name: str
    source: str
    kernel: str
    # The lines of a .sim file after the kernel's name.
    rest: str
    options: str
    flags: list[str] = field(default_factory=list)

    def sim(self, program: str) -> str:
        return f"# options: -w {self.options}\n{program}\n{self.kernel}\n{self.rest}\n"

    def around_kernel(self) -> tuple[str, str, str]:
        """The source before the kernel, the kernel, and the rest."""
        head = next(it for it in KERNEL.finditer(self.source) if it[1] == self.kernel)
        end = closing(self.source, head.end() - 1) + 1
        return self.source[: head.start()], self.source[head.start() : end], self.source[end:]


def closing(text: str, start: int) -> int:
    """The place of the bracket that closes the one at `start`."""
    depth = 0
    for bracket in re.finditer(r"[][(){}]", text[start:]):
        depth += 1 if bracket[0] in "[({" else -1
        if depth == 0:
            return start + bracket.start()
    return len(text)


def only_kernel(source: str, name: str) -> str:
    """Without comments, and without the other kernels unless they are called."""
    source = COMMENT.sub(lambda found: found[1] or "", source)
    for other in reversed(list(KERNEL.finditer(source))):
        if other[1] != name and len(re.findall(rf"\b{other[1]}\(", source)) == 1:
            source = source[: other.start()] + source[closing(source, other.end() - 1) + 1 :]
    return re.sub(r"\n\s*\n", "\n", source)


def of_tests() -> list[Launch]:
    """Those that comments describe in the kernels of the tests."""
    launches = []
    for path in sorted(ROOT.glob("crates/kernlens/tests/kernels/*.cl")):
        text = path.read_text()
        options, flags = (" ".join(re.findall(f"// {name}: (.*)", text)) for name in ["options", "flags"])
        for case in re.finditer(r"// launch: (\S+) / (\S+)(.*?)$(.*?)kernel void (\w+)", text, re.DOTALL | re.M):
            sizes = [" ".join([*size.split("x"), "1", "1"][:3]) for size in case.group(1, 2)]
            rest = "\n".join([*sizes, case[3], *re.findall("// with: (.*)", case[4])])
            name, source = f"{path.stem}-{case[5]}", only_kernel(text, case[5])
            launches.append(Launch(name, source, case[5], rest, f"-DBUG=0 {options}", flags.split()))
    return launches


def of_folder(folder: Path) -> list[Launch]:
    """Those of the .sim files that name a source on their first line and a kernel on their second."""
    launches = []
    for path in sorted(folder.rglob("*.sim")):
        text = path.read_text()
        program, kernel, *rest = filter(None, (line.partition("#")[0].strip() for line in text.splitlines()))
        if program.endswith(".cl") and "file=" not in text:
            source = only_kernel((path.parent / program).read_text(), kernel)
            options = " ".join(re.findall("# options: (.*)", text))
            launches.append(Launch(path.stem, source, kernel, "\n".join(rest), options))
    return launches


def at_random(count: int) -> list[Launch]:
    items, group = 66, 33
    rest = (
        f"{items} 1 1 {group} 1 1\n<size={4 * INPUT_WORDS} range=7:40503:{7 + 40503 * (INPUT_WORDS - 1)}>\n"
        f"<size={4 * OUTPUT_WORDS * items} fill=0>\n<size={4 * len(COUNTERS)} fill=0>\n<size={8 * group}>\n<size=4> 5"
    )
    return [Launch(f"random-{seed}", PRELUDE + generate(seed), f"k{seed}", rest, "") for seed in range(count)]
