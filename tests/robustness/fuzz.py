#!/usr/bin/env python3
"""Fuzzes kernlens's parsers with `cargo fuzz`. docs/robustness.md has the method."""

import argparse
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

import seeds
from launches import ROOT

PROJECT = ROOT / "target/fuzz"
# Each with its share of the time, and the longest input in bytes.
TARGETS = {
    "spirv": (1.0, seeds.LONGEST_MODULE),
    "binary": (1.0, 8192),
    "debugger": (1.0, 256),
    "sim": (1.0, 512),
    "report": (1.0, 8192),
    "profile": (1.0, 8192),
    "options": (1.0, 96),
    "suppressions": (1.0, 512),
    "openacc": (1.0, 512),
    "adapter": (0.2, 2048),
    "glsl": (0.2, 1024),
    "printf": (0.1, 64),
}
LAUNCHING = {"spirv", "binary", "debugger", "sim", "adapter"}
MOST_MEMORY = 3 << 30
MANIFEST = f"""\
[package]
name = "kernlens-fuzzers"
edition = "2024"
metadata.cargo-fuzz = true

[[bin]]
name = "fuzzer"
path = "main.rs"

[workspace]

[dependencies]
kernlens-fuzz.path = "{ROOT}/tests/robustness/targets"
libfuzzer-sys = "0.4"

[profile.release]
opt-level = 1
lto = "off"
incremental = true
package.kernlens-lanes.opt-level = 0
package.npyz.overflow-checks = false
"""
MAIN = """\
#![no_main]
use kernlens_fuzz::{mutate, start, survive};
libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| survive(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate(&mut data[..most], size, seed).unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, most))
});
"""
FUZZER = PROJECT / "fuzzer"


def build() -> None:
    """Leaves a copy of the fuzzer, so that the next build does not disturb one that runs."""
    PROJECT.mkdir(parents=True, exist_ok=True)
    (PROJECT / "main.rs").write_text(MAIN)
    (PROJECT / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PROJECT)
    # The sanitizers need a nightly toolchain.
    flags = ["--sanitizer", "none", "--debug-assertions", "--release", "--codegen-units", "16"]
    # Tracing comparisons takes half of the time, and the dictionaries have the words that it would find.
    flags.append("--no-trace-compares")
    subprocess.run(["cargo", "fuzz", "build", "--fuzz-dir", PROJECT, *flags], cwd=ROOT, check=True)
    Path(shutil.copy(next(PROJECT.glob("target/*/release/fuzzer")), PROJECT / "built")).replace(FUZZER)


def cpu_seconds(process: int) -> float:
    """Without those of its children."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Effort:
    wall: float = 0
    processor: float = 0
    inputs: int = 0


class Fuzzer:
    def __init__(self, target: str, scratch: Path) -> None:
        self.target, self.scratch, self.effort = target, scratch, Effort()
        self.faults, self.corpus = PROJECT / "faults" / target, PROJECT / "corpus" / target
        self.log = PROJECT / f"{target}.log"
        self.faults.mkdir(parents=True, exist_ok=True)
        links = {"faults": self.faults, "corpus": self.corpus, "fixtures": PROJECT / "fixtures"}
        for name, path in {**links, "glslangValidator": Path("/bin/true")}.items():
            (scratch / name).symlink_to(path)

    def run(self, arguments: list[str], is_enough: Callable[[Effort], bool]) -> None:
        """Until the effort so far is enough, or an input ends the process."""
        flags = ["-artifact_prefix=faults/", "-print_final_stats=1", "-close_fd_mask=1", "-report_slow_units=1000000"]
        with self.log.open("w") as output:
            process = subprocess.Popen(
                [FUZZER, *flags, *arguments],
                cwd=self.scratch,
                env={"PATH": str(self.scratch), "TMPDIR": str(self.scratch), "TARGET": self.target},
                stdin=subprocess.DEVNULL,
                stderr=output,
            )
        resource.prlimit(process.pid, resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        start, earlier, has_ended = time.monotonic(), self.effort, False
        while not has_ended:
            time.sleep(0.25)
            has_ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
            wall, processor = time.monotonic() - start, cpu_seconds(process.pid)
            self.effort = Effort(earlier.wall + wall, earlier.processor + processor, earlier.inputs)
            # Before it has started, libFuzzer does not catch the signal.
            if is_enough(self.effort) and processor > 2:
                os.kill(process.pid, signal.SIGUSR1)
        process.wait()
        counts = re.findall(r"number_of_executed_units: (\d+)", self.log.read_text(errors="replace"))
        if not counts:
            raise RuntimeError(f"the fuzzer gave no count; see {self.log}")
        self.effort.inputs += int(counts[-1])

    def fuzz(self, minutes: float, clock: str) -> None:
        share, longest = TARGETS[self.target]
        arguments = [f"-max_len={longest}", f"-dict={self.corpus}.dict", "-mutate_depth=3", "-len_control=0", "corpus"]
        # With a launch's many edges, libFuzzer's records of them would take half of the time.
        arguments += ["-entropic=0", "-use_counters=0"] if self.target in LAUNCHING else []

        def is_enough(effort: Effort) -> bool:
            return bool(getattr(effort, clock) >= 60 * minutes * share)

        while not is_enough(self.effort):
            self.run(arguments, is_enough)
            # A seed that ends the process would end each next one too. Both are named by their hash.
            for fault in self.faults.iterdir():
                (self.corpus / fault.name.rpartition("-")[2]).unlink(missing_ok=True)
        wall, processor, inputs = astuple(self.effort)
        print(f"{self.target:<13}{wall / 60:5.1f} minutes,{processor / 60:5.1f} of them running,{inputs:>11,} inputs")

    def retry(self) -> int:
        """Forgets the faults that have been fixed, and counts the others."""
        for path in [path for path in self.faults.iterdir() if path.suffix != ".txt"]:
            earlier = path.replace(PROJECT / f"{self.target}.input")
            path.with_suffix(".txt").unlink(missing_ok=True)
            self.run([str(earlier)], lambda _: False)
            if "ERROR: libFuzzer" in self.log.read_text(errors="replace"):
                earlier.replace(path)
        return sum(path.suffix != ".txt" for path in self.faults.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path, help="it makes the seeds")
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)} [default: all]")
    parser.add_argument("--minutes", type=float, default=10, help="for each; 0 only retries the faults")
    parser.add_argument("--clock", choices=["processor", "wall"], default="processor", help="that counts the minutes")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-build", action="store_true")
    args = parser.parse_intermixed_args()
    if unknown := set(args.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    if not args.no_build:
        build()
    # The dictionaries are made last.
    if not any(PROJECT.glob("corpus/*.dict")):
        seeds.make(args.kernlens.resolve(), PROJECT)

    def run(target: str) -> int:
        # Some targets write a file for each input.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            fuzzer = Fuzzer(target, Path(scratch))
            fuzzer.fuzz(args.minutes, args.clock)
            return fuzzer.retry()

    with ThreadPoolExecutor(args.jobs) as pool:
        faults = sum(pool.map(run, args.targets or TARGETS))
    print(f"{faults} faults" + (f", kept in {PROJECT / 'faults'}" if faults else ""))
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
