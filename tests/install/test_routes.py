"""Each way to install, away from the checkout and under paths with spaces.

When root runs these, the user is `nobody` and the checkout is hidden.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import CHECKOUT, KERNLENS, Folder

NOBODY = 65534
HOMES = ["missing", "read-only", "unset"]


def output(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def place() -> Iterator[Path]:
    """Unlike pytest's own folders, it is open to other users."""
    with tempfile.TemporaryDirectory(prefix="kernlens routes ") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def packages(place: Path) -> list[str]:
    return output(CHECKOUT / "packaging/build.sh", KERNLENS, place).splitlines()


@pytest.fixture(scope="module")
def tarball(place: Path, packages: list[str]) -> Path:
    output("tar", "-xf", packages[0], "-C", place)
    return Path(packages[0].removesuffix(".tar.gz")).rename(place / "moved tarball")


@pytest.fixture(scope="module")
def deb(place: Path, packages: list[str]) -> Path:
    output("dpkg-deb", "--extract", packages[1], place / "deb")
    return place / "deb/usr"


@pytest.fixture(scope="module")
def cargo(place: Path) -> Path:
    """Cargo installs the executable alone. KERNLENS_CARGO holds the options for a real build of the last commit."""
    root = place / "cargo home"
    if options := os.environ.get("KERNLENS_CARGO"):
        output("cargo", "install", "--git", CHECKOUT.as_uri(), "--root", root, *shlex.split(options), "kernlens")
    else:
        (root / "bin").mkdir(parents=True)
        shutil.copy(KERNLENS, root / "bin/kernlens")
    return root


def use(prefix: Path, home: str, work: Path) -> None:
    shutil.copytree(CHECKOUT / "examples", work / "examples")
    shutil.copy(CHECKOUT / "tests/install/use.sh", work)
    (work / "read-only").mkdir(0o555)
    (work / "tmp").mkdir()
    line = ["env", "-i", f"PATH={prefix}/bin:/usr/bin:/bin", f"TMPDIR={work}/tmp"]
    line += {"missing": [f"HOME={work}/read-only/gone"], "read-only": [f"HOME={work}/read-only"], "unset": []}[home]
    line += ["sh", "use.sh"]
    if os.geteuid() == 0:
        output("chown", "-R", f"{NOBODY}", work)
        line = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *line]
        if subprocess.run(["unshare", "-m", "true"]).returncode == 0:
            line = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs hidden "$0" && exec "$@"', str(CHECKOUT), *line]
    subprocess.run(line, cwd=work, check=True)
    # With no home folder, `openacc.h` must stay somewhere.
    assert [path for path in (work / "tmp").iterdir() if not path.name.startswith("kernlens-headers-")] == []


# A build for real is slow enough that trying every home adds little.
PAIRS = list(zip(["deb", "tarball", "cargo"], HOMES, strict=True))
if "KERNLENS_CARGO" in os.environ:
    PAIRS = [(route, home) for route, _ in PAIRS for home in HOMES]


@pytest.mark.parametrize(("route", "home"), PAIRS)
def test_a_new_user(request: pytest.FixtureRequest, place: Path, route: str, home: str) -> None:
    use(request.getfixturevalue(route), home, place / f"work {route} {home}")


def test_the_deb_keeps_to_its_own_names(deb: Path, packages: list[str]) -> None:
    files = [str(path.relative_to(deb.parent)) for path in deb.parent.rglob("*") if not path.is_dir()]
    assert [name for name in files if "kernlens" not in name or not name.startswith("usr/")] == []
    assert [path.name for path in (deb / "bin").iterdir()] == ["kernlens"]
    depends = output("dpkg-deb", "--field", packages[1], "Depends")
    assert all(name in depends for name in ["libc6 (>= ", "libgcc-s1", "clang-22", "libllvm22"])


def test_the_driver_is_registered_by_naming_it(folder: Folder, tarball: Path) -> None:
    folder.build_host("endings")
    folder.write("vendors/kernlens.icd", f"{tarball}/lib/kernlens/libkernlens_opencl.so\n")
    folder.run("PATH=/nowhere OCL_ICD_VENDORS=vendors ./endings").expect(0, "2 findings in 2 launches")


def test_the_headers_and_the_run_time_library_work(folder: Folder, tarball: Path) -> None:
    folder.copy_examples()
    folder.write("count.c", "#include <openacc.h>\nint main(void) { return acc_get_num_devices(acc_device_host); }")
    folder.environment["PREFIX"] = str(tarball)
    folder.run('cc -shared -fPIC -I "$PREFIX/include" plugins/trace.c -o trace.so').expect(0)
    assert "count.c" in folder.run('"$PREFIX/bin/kernlens" cc -acc -MD count.c && cat count.d').expect(0).stdout
    assert "tarball/include/kernlens/openacc.h" in (folder.path / "count.d").read_text()
    line = 'LD_LIBRARY_PATH="$PREFIX/lib/kernlens" LD_PRELOAD=libkernlens_acc.so.1 LD_DEBUG=files ./a.out'
    assert "/proc/self/fd" not in folder.run(line).expect(1, "libkernlens_acc.so.1").stderr


def test_each_command_has_a_man_page_with_its_options(folder: Folder, deb: Path) -> None:
    listing = folder.run("kernlens --help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = {line.split()[0] for line in listing.splitlines() if line[2] != " "} - {"help"}
    pages = {path.name for path in (deb / "share/man/man1").iterdir()}
    assert pages == {"kernlens.1.gz"} | {f"kernlens-{command}.1.gz" for command in commands}
    folder.environment["MANPATH"] = str(deb / "share/man")
    for command, words in [("sim", "--sub-group-size"), ("compile", "--baseline"), ("cc", "-Minfo")]:
        shown = folder.run(f"LC_ALL=C man --warnings kernlens-{command}")
        assert words in shown.stdout and shown.stderr == ""


@pytest.mark.parametrize(
    ("typed", "offered"), [("pro", "profile"), ("sim --sup", "--suppressions"), ("compile --bas", "--baseline")]
)
def test_bash_completes(folder: Folder, tarball: Path, typed: str, offered: str) -> None:
    words = ["kernlens", *typed.split()]
    script = shlex.quote(str(tarball / "share/bash-completion/completions/kernlens"))
    line = f"COMP_WORDS=({' '.join(words)}) COMP_CWORD={len(words) - 1}; _kernlens kernlens {words[-1]} {words[-2]}"
    assert folder.run(f'source {script}; {line}; echo "${{COMPREPLY[@]}}"').stdout.strip() == offered
