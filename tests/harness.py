"""Runs the executable that KERNLENS names in a folder of its own, and sees that it leaves nothing behind."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
KERNLENS = Path(os.environ.get("KERNLENS", CHECKOUT / "target/release/kernlens")).resolve()
HOSTS = CHECKOUT / "crates/kernlens/tests/hosts"
# Only a hang takes this long.
PATIENCE = 120
T = TypeVar("T")

needs_mounts = pytest.mark.skipif(
    subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0,
    reason="this system allows no mount namespace",
)


def wait_until(question: Callable[[], T], patience: float = PATIENCE) -> T:
    deadline = time.monotonic() + patience
    while not (answer := question()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return answer


@dataclass
class Ending:
    status: int
    stdout: str
    stderr: str

    def expect(self, status: int, words: str = "") -> "Ending":
        assert (self.status, words in self.stderr) == (status, True), f"wanted `{words}`:\n{self.stderr[-3000:]}"
        assert "internal error" not in self.stderr or words, self.stderr
        return self


class Job:
    """A shell command in a session of its own."""

    def __init__(self, folder: "Folder", line: str, stdout: int = subprocess.PIPE, stderr: int = subprocess.PIPE):
        self.process = subprocess.Popen(
            ["bash", "-c", line],
            cwd=folder.path,
            env=folder.environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            # The tests may run in the background, where Ctrl-C is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        folder.jobs.append(self)

    def members(self) -> dict[int, str]:
        """The command line of each process that it still has."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.getsid(int(process.name)) == self.process.pid and (line := (process / "cmdline").read_bytes()):
                    found[int(process.name)] = line.decode(errors="replace")
            except OSError:
                pass
        return found

    def member(self, words: str) -> int:
        return wait_until(lambda: [number for number, line in self.members().items() if words in line])[0]

    def finish(self) -> Ending:
        """The status is as a shell shows it."""
        texts = self.process.communicate(timeout=PATIENCE)
        assert wait_until(lambda: not self.members(), 5), f"stray processes: {self.members()}"
        status = self.process.returncode
        stdout, stderr = ((text or b"").decode(errors="replace") for text in texts)
        return Ending(status if status >= 0 else 128 - status, stdout, stderr)


class Folder:
    def __init__(self, base: Path):
        self.path, self.temporary, self.cache, names = (base / name for name in ["my work", "tmp", "cache", "bin"])
        self.jobs: list[Job] = []
        for folder in [self.path, self.temporary, names]:
            folder.mkdir()
        for name in ["kernlens", "malioc", "oclgrind"]:
            (names / name).symlink_to(KERNLENS)
        self.environment = os.environ | {
            "PATH": f"{names}:{os.environ['PATH']}",
            "TMPDIR": str(self.temporary),
            "KERNLENS_CACHE_DIR": str(self.cache),
        }

    def write(self, name: str, contents: str | bytes) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def copy_examples(self) -> None:
        shutil.copytree(CHECKOUT / "examples", self.path, dirs_exist_ok=True)

    def build_host(self, name: str) -> None:
        self.run(f"cc -g -o {name} {shlex.quote(str(HOSTS / name))}.c -lOpenCL").expect(0)

    def json(self, name: str) -> Any:
        return json.loads((self.path / name).read_bytes())

    def run(self, line: str) -> Ending:
        return Job(self, line).finish()

    def leftovers(self) -> list[Path]:
        return [*self.temporary.iterdir(), *self.path.parent.rglob(".tmp*")]

    def end_jobs(self) -> None:
        for job in self.jobs:
            for number in job.members():
                os.kill(number, signal.SIGKILL)
