"""Makes each fuzzer's seeds, words and fixtures from our own tests, examples and docs."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import launches
from launches import ROOT

CLI = "crates/kernlens/tests/cli"
# The short strings in these files are the words that a fuzzer inserts.
PARSERS = {
    "sim": ["crates/launch/src/*.rs", "docs/sim-format.md"],
    "options": ["crates/front/src/options.rs", "crates/compile/src/flags/table.rs"],
    "suppressions": ["crates/report/src/suppress.rs", "crates/report/src/comments.rs", "docs/checks.md"],
    "debugger": ["crates/debug/src/commands.rs", "crates/debug/src/expression/*.rs"],
    "adapter": ["crates/debug/src/dap/*.rs"],
    "openacc": ["crates/acc/src/directive/*.rs"],
    "glsl": ["crates/front/src/glsl/*.rs"],
}
AWKWARD = ["-", "1e308", "nan", "é", "\r", "\ufeff"]
LONGEST_MODULE = 16384
# It grows up to the limit of inlining, which takes a fuzzer seconds.
TOO_SLOW = "calls_that_cannot_all_be_inlined"
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
FIXTURE_ARGUMENTS = "8 1 1 4 1 1\n<size=1024 fill=0>\n<size=4> 256"


def strings(*patterns: str) -> list[str]:
    """The literals of Rust files, and the code in pages."""
    found: list[str] = []
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
        if path.suffix == ".md":
            found += map("".join, re.findall(r"```\w*\n(.*?)```|`([^`\n]+)`", path.read_text(), re.DOTALL))
            continue
        for raw, plain in re.findall(r"""'\\?"'|r#"(.*?)"#|"((?:\\.|[^"\\])*)\"""", path.read_text(), re.DOTALL):
            text = re.sub(r"\\\n\s*", "", plain)
            found.append(raw or re.sub(r"\\(.)", lambda escape: ESCAPES.get(str(escape[1]), str(escape[1])), text))
    return found


def having(pattern: str, texts: Iterable[str]) -> list[str]:
    return [text for text in texts if re.search(pattern, text, re.MULTILINE)]


class Maker:
    def __init__(self, kernlens: Path, project: Path, scratch: Path) -> None:
        self.kernlens, self.scratch = kernlens, scratch
        self.corpus, self.fixtures = project / "corpus", project / "fixtures"
        (self.fixtures / "programs").mkdir(parents=True, exist_ok=True)

    def add(self, target: str, seeds: Iterable[str | bytes]) -> None:
        (self.corpus / target).mkdir(parents=True, exist_ok=True)
        for seed in (seed for seed in seeds if seed):
            data = seed.encode() if isinstance(seed, str) else seed
            (self.corpus / target / hashlib.sha1(data).hexdigest()).write_bytes(data)

    def output(self, name: str, *command: str | Path) -> bytes:
        """What the command leaves in a file. Nothing if it cannot, as a producer that lacks a feature."""
        path = self.scratch / name
        path.unlink(missing_ok=True)
        environment = {**os.environ, "KERNLENS_CACHE_DIR": str(self.scratch / "cache")}
        subprocess.run(command, cwd=self.scratch, env=environment, capture_output=True)
        return path.read_bytes() if path.exists() else b""

    def precompile(self, source: str, options: str) -> bytes:
        return self.output("k.klp", self.kernlens, "compile", source, "-o", "k.klp", *options.split())

    def spirv(self, options: str, number: int) -> bytes:
        """The producers, and whether they optimise and describe the source, take turns."""
        flags = ["-w", "-c", "-cl-std=CL1.2", *options.split(), ["-O0", "-O2", "-g"][number % 3], "k.cl", "-o"]
        if number % 2:
            return self.output("k.spv", "clang-22", "--target=spirv64", *flags, "k.spv")
        self.output("k.bc", "clang-15", "--target=spir64", "-emit-llvm", *flags, "k.bc")
        return self.output("k.spv", "llvm-spirv-15", "--spirv-ext=+all", "k.bc", "-o", "k.spv")

    def programs(self) -> None:
        for number, launch in enumerate(it for it in launches.of_tests() if it.kernel != TOO_SLOW):
            (self.scratch / "k.cl").write_text(launch.source)
            self.add(
                "spirv", [module for module in [self.spirv(launch.options, number)] if len(module) <= LONGEST_MODULE]
            )
            if program := self.precompile("k.cl", launch.options):
                (self.fixtures / f"programs/{number}.klp").write_bytes(program)
                self.add("sim", [launch.sim(f"{number}.klp")])
        stored = (ROOT / "crates/kernlens/tests/fixtures/version-1.klp").read_bytes()
        self.add("binary", [stored, stored[52:]])

    def data_files(self) -> None:
        header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (2, 4), }".ljust(117) + b"\n"
        (self.fixtures / "a.npy").write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header + bytes(32))
        (self.fixtures / "a.bin").write_bytes(bytes(32))
        headers = [*having("^<", strings("docs/sim-format.md")), "<file=a.npy dump>", "<file=a.bin unset=0:4>"]
        self.add("sim", (f"fixture.klp count 1 1 1 1 1 1 offset=1 dimensions=1 {it} <size=4> 2" for it in headers))

    def shaders(self) -> None:
        for text in having(r"void main\(", strings(f"{CLI}/mali/*.rs")):
            text = text.replace("{{", "{").replace("}}", "}") if "{{" in text else text
            self.add("glsl", [text, '#include "itself.h"\n' + text])
            body = re.sub(r"#version.*|\{ES_300\}", "", text)
            clues = {"vertices = 3": "tesc", "TessCoord": "tese", "EmitVertex": "geom", "local_size": "comp"}
            stage = next((stage for clue, stage in {**clues, "gl_Position": "vert"}.items() if clue in text), "frag")
            (self.scratch / f"s.{stage}").write_text(f"#version 450\n{body}")
            flags = ["-V", "-R", "--aml", "--amb", *(["-g"] if len(text) % 2 else [])]
            self.add("spirv", [self.output("s.spv", "glslangValidator", *flags, f"s.{stage}", "-o", "s.spv")])

    def stored(self) -> None:
        def report(target: str, *words: str) -> str:
            text = self.output("r.json", self.kernlens, *words, "--report", "r.json")
            seed = json.dumps(json.loads(text), separators=(",", ":"))
            self.add(target, [seed])
            return seed

        shutil.copy(ROOT / "tests/robustness/fixture.cl", self.scratch / "k.cl")
        (self.fixtures / "programs/fixture.klp").write_bytes(self.precompile("k.cl", ""))
        for kernel in ["count", "faulty"]:
            (self.scratch / f"{kernel}.sim").write_text(f"k.cl {kernel} {FIXTURE_ARGUMENTS}")
        (self.scratch / "rules").write_text("kind=data-race\nkernel=other")
        both = ["sim", "count.sim", "faulty.sim", "none.sim", "--suppressions", "rules"]
        self.add("report", ["\0".join(report("report", *both, "--shard", shard) for shard in ["1/2", "2/2"])])
        report("report", *both, "--shard", "1/1")
        report("report", "compile", "k.cl", "--core", "Mali-G78", "--name", "count")
        (self.fixtures / "findings.json").write_text(report("report", "sim", "faulty.sim"))
        (self.scratch / "small.cl").write_text(launches.only_kernel((self.scratch / "k.cl").read_text(), "count"))
        (self.scratch / "small.sim").write_text(f"small.cl count {FIXTURE_ARGUMENTS}")
        (self.fixtures / "resources.json").write_text(report("report", "compile", "small.cl", "-tp", "haswell"))
        (self.fixtures / "costs.json").write_text(report("profile", "profile", "small.sim"))
        self.add("profile", [self.output("pgfi.out", self.kernlens, "sim", "-Mpfi", "count.sim")])

    def texts(self) -> None:
        self.add("options", having("^-", strings("docs/flags.md", "crates/compile/src/flags/*.rs", f"{CLI}/*.rs")))
        self.add("options", having("^_Z", strings("crates/front/src/**/*.rs")))
        self.add("options", ["k:bank_conflicts=1,000", "k.cl:12=64", "2/3", "Mali-G76,all"])
        rules = strings(f"{CLI}/suppressions.rs", "docs/suppressions.md")
        self.add("suppressions", having("kind=|kernel=|kernlens:", rules))
        commands = having(r"^(p|b|n|c|info|watch|list|[glp]mem|group|wi)\b", strings(f"{CLI}/debugger.rs"))
        self.add("debugger", (text.replace("; ", "\n") for text in commands))
        self.add("debugger", ["p least / -1, u.zy << l, pair[b].d, *(half *)any, TABLE[1] - &q->far[n], sizeof(f)"])
        for path in [*ROOT.glob("crates/kernlens/tests/openacc/*"), *ROOT.glob("examples/openacc/*.c")]:
            self.add("openacc", re.findall("#pragma acc.*", path.read_text()))
        self.add("openacc", ['# 7 "a\\303\\251\\t.c" 3\n#pragma acc wait(1)\n#pragma omp parallel'])
        self.add("printf", having("%", strings("crates/kernlens/tests/kernels/*.cl", f"{CLI}/*.rs")))

    def requests(self) -> None:
        breakpoint = {"number": 1001, "target": {"Line": {"path": "k.cl", "text": "", "line": 29}}, "condition": "i"}
        requests = {
            "stackTrace": {"threadId": 1, "startFrame": 0, "levels": 5},
            "scopes": {"frameId": 2},
            "variables": {"variablesReference": 3, "start": 0, "count": 4},
            "evaluate": {"expression": "pair", "frameId": 2},
            "source": {"sourceReference": 1},
            "dataBreakpointInfo": {"name": "a[5]", "frameId": 2},
            "setDataBreakpoints": {"breakpoints": [{"dataId": "a[5]"}]},
            "kernlens/configure": {"stops_on_entry": False, "breakpoints": [breakpoint]},
            **{name: {"threadId": 1} for name in ["threads", "next", "stepIn", "stepOut", "continue"]},
        }
        lines = [json.dumps({"seq": 1, "command": name, "arguments": it}) + "\n" for name, it in requests.items()]
        self.add("adapter", ["".join(lines), *("".join(lines[:2]) + line for line in lines)])

    def words(self) -> None:
        for folder in [path for path in self.corpus.iterdir() if path.is_dir()]:
            found = {word for text in strings(*PARSERS.get(folder.name, [])) for word in text.split() if len(word) < 40}
            escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in [*sorted(found), *AWKWARD])
            folder.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in escaped))


def make(kernlens: Path, project: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        maker = Maker(kernlens, project, Path(scratch))
        for step in [maker.stored, maker.texts, maker.requests, maker.data_files, maker.shaders, maker.programs]:
            step()
        maker.words()
