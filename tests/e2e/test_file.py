"""-e file: opens, closes and leaks."""
import collections
import os
import pathlib
import re
import shutil

import pytest

import embedding
import runtimes
from harness import attach, compile_program, facts, folded, mprof, run, stop, summary

ROUNDS = 300
HOLD_NS = 200e6
BY_CHANCE = ("/proc/sys/vm/overcommit_memory", "/sys/devices/system/cpu/online")


def record(*command, options=()):
    return mprof("record", "-q", "-e", "file", "-o", "r.mprof", *options, "--", *command)


def files():
    return summary("r.mprof", "-e", "file", "--rows", 10000)["file"]


def own(path):
    """The name of a file that the test program made, or None."""
    path = pathlib.Path(path)
    return path.name if path.is_relative_to(os.getcwd()) else None


def leaks(rows):
    """The method that opened each of the test program's files among `rows`."""
    return {own(path["name"]): row["name"].split(" ")[0]
            for row in rows for path in row["paths"] if own(path["name"])}


def traced(command):
    """By strace: the opens of each path, how many failed, and how many files were closed."""
    run("strace", "-ff", "-y", "-o", "trace", "-e", "trace=open,openat,close", *command)
    text = "".join(path.read_text() for path in pathlib.Path().glob("trace.*"))
    opens = re.findall(r'^open(?:at)?\([^"]*"([^"]*)".* = (-?\d+)', text, re.M)
    # glibc reads these only if threads happen to meet, so two runs may differ.
    by_chance = sum(path.startswith(BY_CHANCE) and result != "-1" for path, result in opens)
    return (collections.Counter(os.path.basename(path) for path, _ in opens
                                if not path.startswith(BY_CHANCE)),
            sum(result == "-1" for _, result in opens),
            len(re.findall(r"^close\(\d+</.* = 0", text, re.M)) - by_chance)


@embedding.on(*embedding.MAIN_HOSTS)
def test_opens_and_closes_equal_straces(host):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    command = [*embedding.command(host), compile_program("OpenFiles"), "streams", ROUNDS]
    opens, failed, closed = traced(command)
    record(*command)
    report = files()
    ours = collections.Counter()
    for row in report["files"]:
        ours[None if row["name"].startswith(BY_CHANCE) else os.path.basename(row["name"])] += \
            row["value"]
    by_chance = ours.pop(None, 0)

    def without_pids(counts):
        return sorted((re.sub(r"^mono\.\d+$", "mono.PID", name), n) for name, n in counts.items())

    assert without_pids(ours) == without_pids(opens)
    assert ours["race0"] == ROUNDS
    assert (report["failed"], report["closed"] - by_chance) == (failed, closed)


@embedding.on(*embedding.MAIN_HOSTS)
def test_a_stream_that_is_open_when_recording_ends_is_traced_to_its_method(host, start):
    process = start(*embedding.command(host), compile_program("OpenFiles"), "attached")
    recorder = attach(start, process.pid, "-e", "file")
    print(file=process.stdin, flush=True)
    held = facts(process.stdout.readline())["held_ns"]
    assert process.stdout.readline() == "done\n"
    stop(recorder)

    report = files()
    assert leaks(report["still_open"])["kept"] == "OpenFiles:Keep"
    assert leaks(report["still_open"] + report["left_to_finalizer"]) == \
        {"kept": "OpenFiles:Keep", "forgotten": "OpenFiles:Forget"}
    rows = {own(row["name"]): row for row in report["files"]}
    assert "earlier" not in rows
    assert rows["missing"]["result"] == "No such file or directory"
    assert HOLD_NS <= rows["held"]["held_ns"] <= held
    for role in ("openers", "closers"):
        assert [part["name"] for part in rows["held"][role]] == ["OpenFiles:Hold (string)"]


@runtimes.on(*runtimes.WITH_EVENTS)
def test_a_stream_that_only_a_finalizer_closes_is_still_a_leak(runtime):
    record(runtime.mono, compile_program("OpenFiles"), "streams", ROUNDS)
    report = files()
    assert leaks(report["left_to_finalizer"]) == \
        {"kept": "OpenFiles:Keep", "forgotten": "OpenFiles:Forget"}
    assert leaks(report["still_open"]) == {}


def test_duplicates_ranges_and_exec_leave_only_what_is_really_open(runtime):
    record(runtime.mono, compile_program("OpenFiles"), "descriptors")
    report = files()
    made = [path for path in pathlib.Path.cwd().rglob("*") if re.match("open-|closed-", path.name)]
    assert len(made) == 14
    assert set(leaks(report["still_open"])) == {p.name for p in made if p.name.startswith("open-")}
    opens = {row["name"]: row["value"] for row in report["files"]}
    assert all(opens[str(path)] == 1 for path in made)


def test_threads_that_share_descriptor_numbers_leave_no_false_leak(runtime):
    record(runtime.mono, compile_program("OpenFiles"), "streams", 3000)
    report = files()
    assert leaks(report["still_open"]) == {}
    races = [row for row in report["files"] if (own(row["name"]) or "").startswith("race")]
    assert [row["value"] for row in races] == [3000] * 4
    assert all(row["closers"][0]["name"] == "[caller not sampled]" for row in races)


def test_a_full_ring_loses_opens_but_invents_no_leak(runtime):
    record(runtime.mono, compile_program("OpenFiles"), "streams", 20000, options=("--ring-kb", 16))
    report = summary("r.mprof", "--rows", 10000)
    assert report["profiler"]["lost"] > 0
    assert report["profiler"]["taken"] == report["file"]["value"] + report["profiler"]["lost"]
    assert not any(name.startswith("race") for name in leaks(report["file"]["still_open"]))


def test_a_relative_path_is_spelled_from_the_targets_own_root():
    os.mkdir("mounted")
    record("unshare", "--mount", "sh", "-c",
           "mount -t tmpfs none mounted && mkdir mounted/inner && cd mounted/inner && : > made")
    assert f"{os.getcwd()}/mounted/inner/made" in {stack[-1] for stack in folded("r.mprof")}
