"""The wall event, against a program that times itself."""
import collections
import os
import signal
import time

import pytest

import embedding
import runtimes
from harness import TIMEOUT, attach, compile_program, facts, folded, mprof, stop, summary, weight

pytestmark = pytest.mark.timing


def record(*mode, host=runtimes.SGEN):
    return facts(mprof("record", "-e", "wall", "-o", "r.mprof", "--", *embedding.command(host),
                       compile_program("Elapsed"), *mode).stdout)


def report():
    return summary("r.mprof", "--rows", 2000)


def threads(data):
    return {row["name"].rsplit(" tid=", 1)[0]: row for row in data["wall"]["threads"]}


def is_its_life(row, truth, name):
    return 0.98 * truth[name] <= row["value"] / 1000 <= 1.02 * truth[f"around {name}"]


def main_reason(row):
    return row["reasons"][0]["name"]


@embedding.on(*embedding.MAIN_HOSTS, runtimes.V4_8)
def test_time_goes_to_its_method_and_reason_and_adds_up_to_each_life(host):
    truth = record("phases", host=host)
    data, stacks = report(), folded("r.mprof")
    for name in ("dozer", "worker"):
        assert is_its_life(threads(data)[name], truth, name)
    assert weight(stacks, "Elapsed:Doze") == pytest.approx(truth["Doze"], rel=0.02)
    sites = {row["name"].split(" ")[0]: row for row in data["wall"]["sites"]}
    for method, reasons in [("Compute", ["running", "waiting for a CPU"]),
                            ("AwaitPermit", ["SemaphoreSlim"]), ("AwaitTask", ["task"]),
                            ("AwaitReader", ["ReaderWriterLockSlim"])]:
        assert main_reason(sites[f"Elapsed:{method}"]) in reasons
        assert weight(stacks, f"Elapsed:{method} ") == pytest.approx(truth[method], rel=0.25)
    assert data["recording"]["process_count"] == 1


def test_short_waits_are_sampled_without_bias_and_still_add_up():
    truth = record("flicker", 60, 6000)
    data, stacks = report(), folded("r.mprof")
    assert data["wall"]["estimated_from"] > 0
    for name, row in threads(data).items():
        if name.startswith("flicker"):
            assert is_its_life(row, truth, name)
    both = truth["Blink"] + truth["Nod"]
    for method in ("Blink", "Nod"):
        assert weight(stacks, f"Elapsed:{method}") / both == \
            pytest.approx(truth[method] / both, abs=0.04)
    assert os.path.getsize("r.mprof") < 200_000


@embedding.on(*embedding.MAIN_HOSTS)
def test_threads_that_never_wake_are_there_for_the_whole_recording(start, host):
    target = start(*embedding.command(host), compile_program("Hangs"), "reasons")
    time.sleep(0.5)
    mprof("record", "-e", "wall", "-p", target.pid, "-d", 2.3, "-o", "r.mprof")
    data = report()
    assert len(data["wall"]["threads"]) == len(os.listdir(f"/proc/{target.pid}/task"))
    for row in data["wall"]["threads"]:
        assert row["value"] == pytest.approx(data["recording"]["duration_ns"], rel=0.02)
    rows = threads(data)
    expected = {"forever": "sleep", "pulse": "Monitor.Wait", "semaphore": "SemaphoreSlim",
                "reader": "ReaderWriterLockSlim", "task": "task", "native": "native mutex",
                "accept": "network I/O"}
    assert {name: main_reason(rows[name]) for name in expected} == expected
    assert all(rows[name]["idle_ns"] == 0 for name in expected)
    assert rows["Thread Pool Worker"]["idle_ns"] > 0.98 * rows["Thread Pool Worker"]["value"]


def test_a_pool_thread_that_waits_in_its_work_is_not_idle(start):
    target = start(runtimes.SGEN.mono, compile_program("Hangs"), "starve", 6)
    time.sleep(0.5)
    mprof("record", "-e", "wall", "-p", target.pid, "-d", 0.5, "-o", "r.mprof")
    busy = collections.Counter(main_reason(row) for row in report()["wall"]["threads"]
                               if "Pool" in row["name"] and not row["idle_ns"])
    assert busy == {"task": 6}


def test_a_long_wait_is_saved_before_it_ends(start):
    target = start(runtimes.SGEN.mono, compile_program("Hangs"), "cycle", 2)
    recorder = attach(start, target.pid, "-e", "wall")
    time.sleep(2.5)
    recorder.kill()
    recorder.wait(TIMEOUT)
    row = threads(report())["philosopher 0"]
    assert main_reason(row) == "monitor" and row["value"] > 1e9


def test_time_in_a_stopped_process_is_called_so(start):
    target = start(runtimes.SGEN.mono, compile_program("Hangs"), "spin", 3)
    recorder = attach(start, target.pid, "-e", "wall")
    target.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    target.send_signal(signal.SIGCONT)
    time.sleep(0.1)
    stop(recorder)
    data = report()
    row = threads(data)["spinner"]
    assert row["value"] == pytest.approx(data["recording"]["duration_ns"], rel=0.02)
    [stopped] = [each["percent"] for each in row["reasons"] if each["name"] == "stopped"]
    assert stopped / 100 * row["blocked_ns"] == pytest.approx(1.5e9, rel=0.1)
