"""`record --every` and `--name`: recording that is left running."""
import glob
import gzip
import itertools
import os
import pathlib
import shutil
import time
import uuid

import pytest

import runtimes
from harness import (MPROF, compile_program, facts, folded, mprof, probed_addresses, run, stop,
                     summary, wait_until, weight)


def parts(pattern="*.rolling.mprof"):
    return sorted(glob.glob(pattern), key=os.path.getmtime)


def record_parts(start, program, *options):
    recorder = start(MPROF, "record", "--every", 1, "--pid", program.pid, *options, ready=None)
    wait_until(lambda: any(map(os.path.getsize, parts())), "it records")
    print(file=program.stdin, flush=True)
    said = "".join(itertools.takewhile(lambda line: line != "done\n", program.stdout))
    stop(recorder)
    return facts(said)


def check_throws(count):
    throws = [folded(part, "-e", "exception") for part in parts()]
    assert sum(sum(stacks.values()) for stacks in throws) == count
    assert not [stack for stacks in throws for stack in stacks if stack[0].startswith("[broken")]


def check_counts():
    counts = [summary(part)["profiler"] for part in parts()]
    assert len(counts) >= 2
    assert [of["taken"] for of in counts] == [of["reported"] + of["lost"] for of in counts]


def test_parts_follow_each_other_with_no_gap(runtime, start):
    record_parts(start, start(runtime.mono, compile_program("Counts"), 1500000))
    assert len(parts()) >= 2 and all(part.startswith("Counts-") for part in parts())
    check_throws(1500000 + 14)
    check_counts()
    assert sum(folded(*parts(), "-e", "exception").values()) == 1500000 + 14


@pytest.mark.timing
def test_each_part_counts_its_own_samples_however_fast_they_come(runtime, start):
    program = start(runtime.mono, compile_program("Extremes"), "endless")
    mprof("record", "--every", 1, "-d", 5, "-F", 4999, "--pid", program.pid)
    check_counts()


def test_a_flood_keeps_its_stacks_through_parts_that_have_no_throws(runtime, start):
    """Perf uprobes stay out for seconds, so a burst is shared among the stacks of one before."""
    program = start(runtime.mono, compile_program("Counts"), "bursts", 4)
    check_throws(record_parts(start, program, "--perf-uprobes")["throws"])


def test_no_part_is_made_only_to_be_deleted(runtime, start):
    """Whatever collects the parts would find one gone."""
    program = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
    run("strace", "-o", "calls", "-e", "trace=unlink,unlinkat",
        MPROF, "record", "--every", 1, "-d", 0.1, "--pid", program.pid)
    assert parts() and ".rolling." not in pathlib.Path("calls").read_text()


def test_a_folder_that_cannot_be_written_is_refused_before_the_program_runs():
    result = mprof("record", "--every", 1, "-o", "/proc", "--", "touch", "ran", status=1)
    assert "cannot write /proc: " in result.stderr and not os.listdir()


def test_only_old_parts_of_the_same_application_are_deleted(runtime, start):
    program = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
    earlier_run = [f"Lifetime-20200101-000000{twin}.rolling.mprof" for twin in ("", "_2")]
    others = ["Lifetime-20200101-000000.mprof", "Other-20200101-000000.rolling.mprof"]
    os.mkdir("out")
    for name in earlier_run + others:
        pathlib.Path("out", name).touch()
    mprof("record", "--every", 1, "--keep", 2, "-d", 3.5, "-o", "out", "--pid", program.pid)
    kept = set(os.listdir("out"))
    assert kept.isdisjoint(earlier_run) and kept > set(others) and len(kept) == len(others) + 2
    assert weight(folded(parts("out/Lifetime-*.rolling.mprof")[0]), "Lifetime:Spin") > 0


def test_parts_as_pprof(runtime, start):
    program = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
    mprof("record", "--every", 1, "--keep", 2, "--format", "pprof", "-d", 3.5, "--pid", program.pid)
    assert not parts() and len(parts("*.rolling.cpu.pb.gz")) == 2
    assert b"Lifetime:Spin" in gzip.open(parts("*.cpu.pb.gz")[0]).read()


def test_parts_as_pprof_may_be_empty():
    mprof("record", "--every", 1, "--format", "pprof", "-d", 2.5, "--name", uuid.uuid4().hex)
    assert not parts()


@runtimes.on(runtimes.V4_8)
def test_each_part_says_which_events_are_missing(runtime, start):
    program = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
    mprof("record", "--every", 1, "-d", 2.5, "--pid", program.pid)
    assert len(parts()) >= 2
    assert all("gc events are missing" in mprof("report", part).stdout for part in parts())


def test_an_application_is_followed_by_name_across_restarts(runtime, start):
    name = f"App{uuid.uuid4().hex}"
    shutil.copy(compile_program("Lifetime"), f"{name}.exe")
    start(runtime.mono, compile_program("Lifetime"), 1, 600000)  # of another name
    recorder = start(MPROF, "record", "--name", f"{name[:-4]}*", "-o", "r.mprof", ready=None)
    pids = []
    for _ in range(2):
        program = start(runtime.mono, f"{name}.exe", 1, 600000)
        pids.append(program.pid)
        wait_until(lambda: probed_addresses(program.pid), "it is recorded")
        time.sleep(0.3)
        program.kill()
    stop(recorder)
    assert sorted(row["pid"] for row in summary("r.mprof")["recording"]["processes"]) == pids


def test_tables_that_start_afresh_keep_every_sample_with_its_own_stack(runtime, start):
    program = start(runtime.mono, compile_program("Extremes"), "endless")
    mprof("record", "-e", "cpu,alloc,lock,gc,jit,exception,wall", "--table-limit", 8000, "-d", 8,
          "-o", "r.mprof", "--pid", program.pid)
    counts = summary("r.mprof")["profiler"]
    assert counts["taken"] == counts["reported"]
    throws = folded("r.mprof", "-e", "exception")
    assert len({stack[:depth] for stack in throws for depth in range(len(stack))}) > 8000
    wander = "Extremes:Wander (System.Random,int)_[j]"
    assert {stack[-2:] for stack in throws} == {(wander, "System.TimeoutException")}
    arrays = {stack: size for stack, size in folded("r.mprof", "-e", "alloc").items()
              if stack[-1] == "System.Int32[]"}
    assert weight(arrays, "Extremes:Wander") > 0.8 * sum(arrays.values())
    assert not weight(folded("r.mprof", "-e", "wall"), "stack forgotten")
