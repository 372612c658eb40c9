"""The faults of docs/faults.md. The `folder` fixture fails a test that leaves a process or a temporary file."""

import os
import random
import shlex
import signal
import time

import pytest
from harness import Ending, Folder, Job, needs_mounts, wait_until

# How many moments of each command get a signal.
SAMPLES = int(os.environ.get("KERNLENS_SAMPLES", 3))
SHADER = "#version 310 es\nprecision highp float;\nin float x;\nout float o;\nvoid main() { o = x * x; }\n"
BLUR = "blur/blur.sim"


@pytest.fixture(autouse=True)
def examples(folder: Folder) -> None:
    folder.copy_examples()
    folder.write("square.frag", SHADER)
    folder.write("saved.cl", "kernel void k(global int *a) { a[0] = 1; }")
    folder.write("saved.sim", "saved.cl k 1 1 1 1 1 1 <size=65536 fill=0 out=disk/old.npy>")


def on_full_disk(folder: Folder, line: str, free_kib: int = 0) -> Ending:
    """While the line runs, the folder `disk` is a full file system with the same files."""
    script = f"""mkdir -p disk && mv disk before && mkdir disk && mount -t tmpfs -o size=256m full disk || exit 99
        cp -a before/. disk; fallocate -l $(($(df -k --output=avail disk | tail -1) - {free_kib}))k disk/filler
        {line}; status=$?; rm disk/filler; cp -a disk after; exit $status"""
    return folder.run(
        f"unshare -rm bash -c {shlex.quote(script)}; status=$?; rm -r before disk; mv after disk; exit $status"
    )


WRITERS = {
    "old.json": f"kernlens sim {BLUR} --report disk/old.json",
    "old.sarif": "kernlens check blur --report disk/old.sarif",
    "old.xml": "kernlens run --report disk/old.xml true",
    "old.html": "kernlens profile transpose/transpose.sim --report disk/old.html",
    "old.txt": f"kernlens sim {BLUR} --write-suppressions disk/old.txt",
    "old.npy": "kernlens sim saved.sim",
    "old.ptx": "kernlens compile blur/blur.cl -o disk/old.ptx",
    "old.report": "malioc square.frag -o disk/old.report",
    "merged.json": f"kernlens sim {BLUR} --report one.json; kernlens merge one.json -o disk/merged.json",
}


@needs_mounts
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_file(folder: Folder, name: str) -> None:
    folder.write(f"disk/{name}", "old")
    on_full_disk(folder, WRITERS[name]).expect(2, f"disk/{name}`: No space left on device")
    assert {path.name: path.read_text() for path in (folder.path / "disk").iterdir()} == {name: "old"}


@needs_mounts
@pytest.mark.parametrize(
    "line",
    [
        f"kernlens sim {BLUR} --build-options -DFIXED -Mpfi=file:disk/pgfi.out",
        "kernlens check blur --emit-sim=disk",
        "kernlens driver disk",
        "kernlens install disk",
        "kernlens cc -c openacc/jacobi.c -o disk/jacobi.o",
        "kernlens cc -acc openacc/jacobi.c -o disk/jacobi",
        "TMPDIR=disk kernlens run true",
        "TMPDIR=disk kernlens compile blur/blur.cl -ta=radeon:gfx1100 -c",
        "TMPDIR=disk kernlens cc -acc openacc/jacobi.c",
    ],
)
def test_a_full_disk_is_named_and_gets_no_part_of_a_file(folder: Folder, line: str) -> None:
    said = on_full_disk(folder, line).expect(2).stderr
    assert "No space left" in said or "no storage space" in said or "out of disk space" in said
    assert [path for path in (folder.path / "disk").rglob("*") if path.is_file()] == []


@needs_mounts
def test_checking_needs_no_disk(folder: Folder) -> None:
    places = "TMPDIR=disk KERNLENS_CACHE_DIR=disk"
    on_full_disk(folder, f"{places} kernlens sim {BLUR} --log disk/log").expect(1, "error[data-race]")
    assert "Mali-G76" in on_full_disk(folder, f"{places} malioc -c Mali-G76 square.frag").expect(0).stdout


@needs_mounts
def test_a_run_whose_findings_were_lost_does_not_pass(folder: Folder) -> None:
    folder.build_host("endings")
    program = "cat /dev/zero >disk/hog 2>/dev/null; ./endings"
    on_full_disk(folder, f"TMPDIR=disk kernlens run sh -c '{program}'", 100_000).expect(2, "results were lost")


@needs_mounts
def test_a_temporary_folder_that_forbids_code_is_named(folder: Folder) -> None:
    script = "mount -t tmpfs -o noexec locked blur && TMPDIR=blur kernlens run true"
    folder.run(f"unshare -rm sh -c '{script}'").expect(2, "noexec")


def test_a_limit_on_file_size_is_a_full_disk(folder: Folder) -> None:
    folder.run(f"ulimit -f 1; kernlens sim {BLUR} --report big.json").expect(2, "`big.json`: File too large")
    assert not (folder.path / "big.json").exists()


PRINTERS = {
    f"kernlens sim {BLUR} --report report.json": 1,
    "kernlens check ci/kernels": 0,
    "kernlens profile transpose/transpose.sim": 0,
    "kernlens compile -S -ta=tesla blur/blur.cl": 0,
    "kernlens cc -help": 0,
    "malioc square.frag": 0,
    "kernlens doctor": 0,
    "kernlens completions bash": 0,
}


@pytest.mark.parametrize("line", PRINTERS)
def test_a_closed_pipe_changes_nothing_but_a_full_stdout_fails(folder: Folder, line: str) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    Job(folder, line, stdout=writer, stderr=writer).finish().expect(PRINTERS[line])
    os.close(writer)
    assert "report.json" not in line or len(folder.json("report.json")["findings"]) == 1
    folder.run(f"{line} >&- 2>&-").expect(PRINTERS[line])
    folder.run(f"{line} >/dev/full").expect(2, "No space left")


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "noise", "zeros", "folder", "file for a folder"])
def test_a_damaged_cache_changes_no_result(folder: Folder, damage: str) -> None:
    right = folder.run(f"kernlens sim {BLUR}").expect(1)
    [entry] = folder.cache.glob("programs/*/*")
    whole = entry.read_bytes()
    entry.unlink()
    if damage == "folder":
        entry.mkdir()
    elif damage == "file for a folder":
        entry.parent.rmdir()
        entry.parent.touch()
    else:
        kinds = {"cut": whole[:-9], "flipped": whole[:-1] + bytes([whole[-1] ^ 1]), "zeros": bytes(len(whole))}
        entry.write_bytes((kinds | {"empty": b"", "noise": random.Random(1).randbytes(len(whole))})[damage])
    assert folder.run(f"kernlens sim {BLUR}") == right
    assert "folder" in damage or entry.read_bytes() == whole


def test_eight_processes_fill_one_cache(folder: Folder) -> None:
    for number in range(SAMPLES):
        folder.write(f"{number}.cl", f"kernel void k(global int *a) {{ a[0] = {number}; }}")
        folder.write(f"{number}.sim", f"{number}.cl k 1 1 1 1 1 1 <size=4 noinit dump>")
    line = "kernlens sim " + " ".join(f"{number}.sim" for number in range(SAMPLES))
    endings = [job.finish() for job in [Job(folder, line) for _ in range(8)]]
    for ending in [*endings, folder.run(f"KERNLENS_LLVM=nowhere {line}")]:
        values = [int(row.split()[-1]) for row in ending.expect(0).stdout.splitlines() if "a[0]" in row]
        assert values == list(range(SAMPLES))
    assert len(list(folder.cache.glob("programs/*/*"))) == SAMPLES


def start_stuck(folder: Folder, line: str) -> Job:
    """clang waits for the header `gate`, which is a pipe."""
    os.mkfifo(folder.path / "gate")
    folder.write("stuck.cl", '#include "gate"\nkernel void k() {}')
    folder.write("stuck.c", '#include "gate"\n')
    folder.write("stuck.sim", "stuck.cl k 1 1 1 1 1 1")
    return Job(folder, line)


@pytest.mark.parametrize("victim", ["lower-bitcode", "clang"])
def test_a_killed_compiler_spares_the_other_inputs(folder: Folder, victim: str) -> None:
    job = start_stuck(folder, f"exec kernlens sim stuck.sim {BLUR} --report report.json")
    with open(folder.path / "gate", "w"):
        os.kill(job.member(victim), signal.SIGKILL)
        (folder.path / "gate").unlink()
        folder.write("gate", "")
    job.finish().expect(3, "was killed, perhaps for lack of memory")
    assert [len(folder.json("report.json")[key]) for key in ["errors", "findings"]] == [1, 1]
    folder.run("kernlens sim stuck.sim").expect(0, "no findings")


@pytest.mark.parametrize(
    "line",
    [
        "kernlens compile stuck.cl",
        "kernlens cc -c stuck.c",
        "kernlens cc -acc -c stuck.c",
        "kernlens run --build-options '-include gate' ./endings",
    ],
)
def test_a_killed_compiler_is_named(folder: Folder, line: str) -> None:
    folder.build_host("endings")
    job = start_stuck(folder, line)
    with open(folder.path / "gate", "w"):
        os.kill(job.member("clang"), signal.SIGKILL)
    assert job.finish().stderr.count("was killed") == 1 and job.process.returncode in (3, 9)


def test_a_killed_worker_does_not_kill_the_host_program(folder: Folder) -> None:
    folder.build_host("endings")
    job = start_stuck(folder, "kernlens run --build-options '-include gate' ./endings")
    with open(folder.path / "gate", "w"):
        os.kill(job.member("lower-bitcode"), signal.SIGKILL)
        wait_until(lambda: not any("lower-bitcode" in line for line in job.members().values()))
        (folder.path / "gate").unlink()
        folder.write("gate", "")
    assert "the compile worker was killed" in job.finish().stderr and job.process.returncode in (3, 9)


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("check --write-suppressions blur/blur.cl ci/kernels/sum.cl", "blur/blur.cl"),
        (f"sim --log {BLUR} {BLUR}", BLUR),
        ("cc openacc/jacobi.c -o openacc/jacobi.c", "openacc/jacobi.c"),
    ],
)
def test_no_output_replaces_a_source(folder: Folder, line: str, victim: str) -> None:
    before = (folder.path / victim).read_bytes()
    assert folder.run(f"kernlens {line}").status != 0
    assert (folder.path / victim).read_bytes() == before


def test_a_full_log_is_named_and_its_findings_are_shown(folder: Folder) -> None:
    folder.run(f"kernlens sim --log /dev/full {BLUR}").expect(1, "cannot write `/dev/full`").expect(1, "data-race")


@pytest.mark.parametrize("source", ["<(cat blur/blur.cl)", "/dev/stdin <blur/blur.cl"])
def test_a_source_may_come_through_a_descriptor(folder: Folder, source: str) -> None:
    folder.run(f"kernlens check {source}").expect(1, "data-race")


def test_a_shard_with_other_checks_or_from_an_older_run_is_not_merged(folder: Folder) -> None:
    def shard(number: int, options: str = "") -> None:
        folder.run(f"kernlens sim --shard {number}/2 --report {number}.json {options} {BLUR} ci/kernels/sum.sim")

    shard(1, "--checks none")
    shard(2)
    folder.run("kernlens merge 1.json 2.json").expect(2, "different runs")
    shard(1)
    folder.run("kernlens merge 1.json 2.json").expect(1, "data-race")
    shard(2, "--suppressions absent.txt")
    folder.run("kernlens merge 1.json 2.json").expect(2, "2.json")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    "command", ["sim stuck.sim", "check stuck.cl", "compile stuck.cl", "compile --core Mali-G76 stuck.cl", "cc stuck.c"]
)
def test_one_signal_ends_a_compiler_that_is_stuck(folder: Folder, command: str, number: int) -> None:
    job = start_stuck(folder, f"exec kernlens {command}")
    with open(folder.path / "gate", "w"):
        job.process.send_signal(number)
        reports = command.startswith(("sim", "check")) and number != signal.SIGHUP
        job.finish().expect(130 if reports else 128 + number)


def test_the_two_signals_of_timeout_leave_a_report(folder: Folder) -> None:
    job = start_stuck(folder, f"exec timeout 100 kernlens sim {BLUR} stuck.sim --report report.json")
    with open(folder.path / "gate", "w"):
        job.process.send_signal(signal.SIGALRM)
        job.finish().expect(124)
    assert len(folder.json("report.json")["findings"]) == 1


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_a_second_ctrl_c_ends_a_command_that_cannot_report(folder: Folder, cache: str) -> None:
    if cache == "warm":
        folder.run(f"kernlens sim {BLUR}").expect(1)
    job = start_stuck(folder, f"exec kernlens sim {BLUR} gate")
    with open(folder.path / "gate", "w"):
        for _ in range(2):
            job.process.send_signal(signal.SIGINT)
            time.sleep(0.5)
        job.finish()
    assert job.process.returncode == -signal.SIGINT


def test_a_replaced_file_keeps_its_mode_and_its_links(folder: Folder) -> None:
    line = f"touch old.json; chmod 600 old.json; ln -s old.json link.json; kernlens sim {BLUR} --report link.json"
    folder.run(line).expect(1)
    assert folder.json("old.json")["findings"] and (folder.path / "old.json").stat().st_mode & 0o777 == 0o600


def test_a_killed_launcher_takes_its_command_along(folder: Folder) -> None:
    job = Job(folder, "TMPDIR=blur exec kernlens run sh -c 'exec sleep $((999 + 1))'")
    job.member("1000")
    job.process.kill()
    job.finish().expect(137)


@pytest.mark.parametrize(
    "command",
    [
        f"kernlens sim {BLUR} transpose/transpose.sim --report out.json",
        "kernlens check blur ci --report out.json",
        "kernlens profile transpose/transpose.sim --report out.json",
        "kernlens run --report out.json ./endings",
        "kernlens compile -ta=tesla,radeon blur/blur.cl --report out.json",
        "kernlens cc -acc openacc/jacobi.c",
        "malioc square.frag --format json -o out.json",
    ],
)
def test_ctrl_c_at_any_point(folder: Folder, command: str) -> None:
    folder.build_host("endings")
    line, report = f"KERNLENS_CACHE_DIR=/dev/null exec {command}", folder.path / "out.json"
    started = time.monotonic()
    undisturbed = folder.run(line)
    duration, dice = time.monotonic() - started, random.Random(command)
    for sample in range(SAMPLES):
        report.unlink(missing_ok=True)
        job = Job(folder, line)
        time.sleep(duration * (sample + dice.random()) / SAMPLES)
        os.killpg(job.process.pid, signal.SIGINT)
        ending = job.finish()
        assert ending.status in (130, undisturbed.status) and "internal error" not in ending.stderr, ending.stderr
        assert not report.exists() or folder.json("out.json")
        assert folder.leftovers() == []


@pytest.mark.parametrize("first", [0, 3])
def test_a_program_that_closes_its_descriptors_keeps_its_findings_and_its_files(folder: Folder, first: int) -> None:
    folder.build_host("daemon")
    folder.run(f"kernlens run --report report.json ./daemon {first}").expect(1, "error[out-of-bounds]")
    assert [finding["kind"] for finding in folder.json("report.json")["findings"]] == ["out-of-bounds"]
    assert (folder.path / "own.txt").read_text() == ""
    folder.run(f"oclgrind --log log.txt ./daemon {first}").expect(0)
    assert "Invalid write" in (folder.path / "log.txt").read_text() and (folder.path / "own.txt").read_text() == ""


@pytest.mark.parametrize("first", [0, 3])
def test_so_does_one_that_loads_the_driver_itself(folder: Folder, first: int) -> None:
    folder.build_host("daemon")
    line = f"kernlens driver vendors; OCL_ICD_VENDORS=vendors KERNLENS_OPTIONS='--report report.json' ./daemon {first}"
    folder.run(line).expect(0, "error[out-of-bounds]")
    assert [finding["kind"] for finding in folder.json("report.json")["findings"]] == ["out-of-bounds"]
    assert (folder.path / "own.txt").read_text() == ""


def test_the_children_of_python_are_checked(folder: Folder) -> None:
    folder.build_host("endings")
    script = "import subprocess; subprocess.run('./endings', close_fds=True)"
    folder.run(f"kernlens run python3 -c {shlex.quote(script)}").expect(1, "2 findings")
