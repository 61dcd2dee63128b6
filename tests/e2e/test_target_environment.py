"""Recordings of programs in containers, with files replaced under them, and with perf maps."""
import os
import pathlib
import shutil

import pytest

import runtimes
from harness import MPROF, compile_program, folded, mprof, run, weight
from native import build_library

SECONDS = 1
UNTIL_KILLED = 600
CONTAINER = ("unshare", "--pid", "--mount-proc", "--kill-child")
# The application exists only on a file system that the container alone has, like its /tmp.
HIDE_FILES = ("sh", "-c",
              'mount -t tmpfs none /tmp && cp -r . /tmp/app && cd /tmp/app && "$@"', "sh")


@pytest.fixture
def application(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", ".")
    build_library("libspin.so", "-s")
    return shutil.copy(compile_program("MixedCode"), "MixedCode.exe")


def children(pid):
    return [int(word) for word in
            pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def record(pid, prefix=()):
    """The CPU stacks of a running process, and the recording's notices."""
    run(*prefix, MPROF, "record", "-p", pid, "-d", SECONDS, "-o", "out.mprof")
    return folded("out.mprof"), mprof("report", "out.mprof", "--folded").stderr


def check_named(stacks):
    for leaf in ("MixedCode:ManagedSpin (long)_[j]", "original_spin"):
        found = [stack for stack in stacks if leaf in stack]
        assert found, f"{leaf} is not in {stacks}"
        assert all("MixedCode:Main (string[])_[j]" in stack
                   and not stack[0].startswith(("[broken", "[truncated")) for stack in found)


def test_names_come_from_what_is_mapped_after_every_file_is_replaced(start, runtime, application):
    os.mkdir("bin")
    os.symlink(runtime.prefix / "lib", "lib")
    os.symlink("/etc", "etc")
    process = start(shutil.copy(runtime.mono, "bin/mono"), application, UNTIL_KILLED)
    os.rename(shutil.copy(runtimes.BOEHM.mono, "new"), "bin/mono")
    os.rename(build_library("new", "-s", "-DNAME=replaced_spin"), "libspin.so")
    os.rename(shutil.copy(compile_program("AheadOfTime"), "new"), application)
    stacks, _ = record(process.pid)
    check_named(stacks)
    assert weight(stacks, "mono_main") and not weight(stacks, "replaced_spin")


@pytest.fixture
def contained(start, runtime, application):
    """A program in a container: its pid outside, its pid inside, and its line for a perf map."""
    outer = start(*CONTAINER, *HIDE_FILES, runtime.mono, application, UNTIL_KILLED)
    os.remove("libspin.so")
    os.remove(application)
    [pid] = children(children(outer.pid)[0])
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    inner = int(status.split("NSpid:")[1].splitlines()[0].split()[-1])
    return pid, inner, outer.stdout.readline().strip() + " Generated:Countdown (long)"


def test_a_container_is_profiled_from_outside_with_its_own_perf_map(contained):
    pid, inner, line = contained
    pathlib.Path(f"/proc/{pid}/root/tmp/perf-{inner}.map").write_text(f"{line}\r\nrubbish\r\n12")
    stacks, notices = record(pid)
    check_named(stacks)
    assert weight(stacks, "Generated:Countdown (long)")
    assert "ignored 2 malformed or unfinished lines" in notices


def test_a_pipe_in_place_of_the_perf_map_stalls_nothing(contained):
    pid, inner, _ = contained
    os.mkfifo(f"/proc/{pid}/root/tmp/perf-{inner}.map")
    stacks, notices = record(pid)
    check_named(stacks)
    assert weight(stacks, "[unknown]")
    assert "ignored the perf map" in notices


def test_the_profiler_attaches_from_inside_the_container(contained):
    pid, inner, _ = contained
    inside = ("nsenter", "--pid", "--target", pid, "unshare", "--mount-proc")
    stacks, _ = record(inner, prefix=inside)
    check_named(stacks)


def test_the_profiler_launches_inside_a_container(runtime, application):
    run(*CONTAINER, MPROF, "record", "-o", "out.mprof", "--", runtime.mono, application, SECONDS)
    check_named(folded("out.mprof"))


def test_a_launched_container_is_followed_into(runtime, application):
    mprof("record", "-o", "out.mprof", "--", *CONTAINER, *HIDE_FILES, runtime.mono, application,
          SECONDS)
    check_named(folded("out.mprof"))
