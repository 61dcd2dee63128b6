"""`mprof-bpf perf-map`, and perf reading what it wrote."""
import os
import pathlib
import re
import shutil
import signal
import stat
import subprocess
import time

import pytest

import code_maps
from harness import MPROF, TIMEOUT, compile_program, mprof, run

NOBODY = 65534
LATE = "Trampolines:CompiledLate ()"


@pytest.fixture
def process(runtime, start):
    process = start(runtime.mono, compile_program("Trampolines"))
    yield process
    code_maps.default_path(process.pid).unlink(missing_ok=True)


def step(process, answer):
    print(file=process.stdin, flush=True)
    assert process.stdout.readline().startswith(answer)


def spin(process):
    step(process, "spun")


def names_in(path):
    return [name for _, name in code_maps.parse(path.read_text()).values()]


def wait_for_name(path, name):
    deadline = time.monotonic() + TIMEOUT
    while name not in names_in(path):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def follow(start, process):
    follower = start(MPROF, "perf-map", "--pid", process.pid, "--follow", ready=None,
                     stderr=subprocess.PIPE)
    assert "wrote" in follower.stderr.readline()
    return follower


def assert_no_overlap(entries):
    spans = [(address, address + size) for address, (size, _) in entries.items()]
    assert len(spans) > 200
    assert all(end <= following for (_, end), (following, _) in zip(spans, spans[1:]))


def perf_symbols(process, pid):
    """The symbols that perf gives its samples while the process spins."""
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    print("\n" * 3, file=process.stdin, flush=True)
    run("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-p", pid, "sleep", "0.5")
    return [line.split(None, 1)[1] for line in
            run("perf", "script", "-i", "perf.data", "-F", "ip,sym").stdout.splitlines()]


def test_perf_names_managed_code(process):
    spin(process)
    result = mprof("perf-map", "--pid", process.pid)
    assert result.stdout == "" and str(code_maps.default_path(process.pid)) in result.stderr
    symbols = perf_symbols(process, process.pid)
    assert symbols.count(LATE) > len(symbols) * 0.9


def test_lines_are_in_order_and_do_not_overlap(process):
    assert_no_overlap(code_maps.ours(process))


def test_only_root_and_the_invoking_user_can_read_it(process):
    mprof("perf-map", "--pid", process.pid,
          env=os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    status = code_maps.default_path(process.pid).stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (0, NOBODY, 0o640)


@pytest.mark.parametrize("plant", [os.symlink, lambda _, path: os.mkfifo(path),
                                   lambda _, path: path.write_text("1 1 stale\n")],
                         ids=["link", "fifo", "stale"])
def test_what_another_user_left_is_replaced_and_not_followed(process, plant):
    precious = pathlib.Path("precious").resolve()
    precious.write_text("keep")
    path = code_maps.default_path(process.pid)
    plant(precious, path)
    os.lchown(path, NOBODY, NOBODY)
    mprof("perf-map", "--pid", process.pid)
    assert precious.read_text() == "keep"
    assert stat.S_ISREG(path.lstat().st_mode) and path.stat().st_uid == 0
    assert "Trampolines:Main (string[])" in names_in(path) and "stale" not in names_in(path)


def test_a_folder_in_the_way_is_an_error_that_leaves_nothing(process):
    path = code_maps.default_path(process.pid)
    path.mkdir()
    result = mprof("perf-map", "--pid", process.pid, status=None)
    path.rmdir()
    assert result.returncode == 1 and f"cannot write {path}" in result.stderr
    assert not list(path.parent.glob(f".{path.name}*"))


def test_the_map_of_jitmap_is_left_alone(runtime, start):
    process = start(runtime.mono, "--jitmap", compile_program("Trampolines"))
    before = code_maps.default_path(process.pid).stat().st_ino
    assert "--jitmap" in mprof("perf-map", "--pid", process.pid, status=1).stderr
    assert code_maps.default_path(process.pid).stat().st_ino == before
    assert not any("[trampoline" in name for _, name in code_maps.take_map(process).values())


def test_following_adds_new_code_and_ends_with_the_process(process, start):
    path = code_maps.default_path(process.pid)
    follower = follow(start, process)
    assert LATE not in names_in(path)
    spin(process)
    wait_for_name(path, LATE)
    process.kill()
    assert follower.wait(TIMEOUT) == 0
    assert {LATE, "Trampolines:Main (string[])"} <= set(names_in(path))


def test_ctrl_c_brings_a_last_update(process, start):
    follower = follow(start, process)
    spin(process)
    follower.send_signal(signal.SIGINT)
    assert follower.wait(TIMEOUT) == 0
    assert LATE in names_in(code_maps.default_path(process.pid))


def test_following_keeps_freed_code_without_overlap(runtime, start):
    kept = "(wrapper dynamic-method) TableChurn:churn50 ()"
    process = start(runtime.mono, compile_program("TableChurn"), "700")
    follower = follow(start, process)
    step(process, "churned")
    wait_for_name(code_maps.default_path(process.pid), kept)
    step(process, "freed")
    assert kept not in [name for _, name in code_maps.ours(process).values()]
    follower.terminate()
    assert follower.wait(TIMEOUT) == 0
    entries = code_maps.take_map(process)
    assert kept in [name for _, name in entries.values()]
    assert_no_overlap(entries)


def test_nothing_is_missed_or_misnamed_while_the_table_changes(runtime, start):
    process = start(runtime.mono, compile_program("TableChurn"), "60000")
    before = set(code_maps.ours(process))
    print(file=process.stdin, flush=True)
    for _ in range(25):
        entries = code_maps.ours(process)
        assert before <= set(entries)
        # Only dynamic methods lie above 4 GB.
        assert all(re.fullmatch(r"\(wrapper dynamic-method\) TableChurn:churn\d+ \(\)", name)
                   for address, (_, name) in entries.items() if address >> 32)


@pytest.mark.parametrize("tmp", ["rw", "ro"])
def test_a_container_gets_the_map_under_both_pids(runtime, start, tmp):
    # The program is copied first, since the checkout may itself be under /tmp.
    script = ('exec 3<"$2" && mount -t tmpfs none /tmp && cd /tmp && cat <&3 >Trampolines.exe && '
              f'mount -o remount,{tmp} /tmp && exec "$1" Trampolines.exe')
    outer = start("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, "sh",
                  runtime.mono, compile_program("Trampolines"))
    pid = int(pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    spin(outer)
    message = mprof("perf-map", "--pid", pid).stderr
    ours, its = code_maps.default_path(pid), pathlib.Path(f"/proc/{pid}/root/tmp/perf-1.map")
    try:
        assert LATE in names_in(ours)
        if tmp == "ro":
            assert f"but not to {its}: Read-only file system" in message
        else:
            assert its.read_text() == ours.read_text()
            assert LATE in perf_symbols(outer, pid)
    finally:
        ours.unlink()


def test_errors_name_their_cause(start):
    assert "--pid" in mprof("perf-map", status=2).stderr
    other = start("sh", "-c", "echo ready; read line")
    assert "Mono" in mprof("perf-map", "--pid", other.pid, status=1).stderr
    assert not code_maps.default_path(other.pid).exists()
