"""Collections, throws and compiles are counted exactly."""
import itertools
import pathlib
import signal
import time

import pytest

import runtimes
from harness import (PROGRAMS, attach, compile_program, facts, folded, mprof, run, stop, summary,
                     weight)


def record_counts(runtime, start, work, *options):
    program = start(runtime.mono, compile_program("Counts"), work)
    recorder = attach(start, program.pid, *options)
    program.stdin.write("\n")
    program.stdin.flush()
    truth = facts("".join(itertools.takewhile(lambda line: line != "done\n", program.stdout)))
    stop(recorder)
    return truth


def thrown(stacks, name):
    return sum(n for stack, n in stacks.items() if stack[-1] == name)


@runtimes.on(*runtimes.WITH_EVENTS)
@pytest.mark.parametrize("options", [[], ["--perf-uprobes"]], ids=["best", "perf"])
def test_collections_and_throws(runtime, start, options):
    truth = record_counts(runtime, start, 400, *options)
    gc = summary("r.mprof", "-e", "gc")["gc"]
    pauses = {row["name"]: row["pauses"] for row in gc["generations"]}
    minor = sum(count for name, count in pauses.items() if name.startswith("nursery"))
    assert minor == (truth["minor"] if runtime.collector == "sgen" else 0)
    assert gc["count"] == minor + truth["major"]
    assert 0 < gc["stopping_ns"] < gc["value"]

    stacks = folded("r.mprof", "-e", "exception")
    assert thrown(stacks, "Expected") == 400
    assert weight(stacks, "Counts:ThrowRarely ()") == 100
    for method, name in (("Counts:Dereference (string)_[j]", "System.NullReferenceException"),
                         ("Counts:Divide (int)_[j]", "System.DivideByZeroException")):
        faults = {stack[-3:]: n for stack, n in stacks.items() if stack[-1] == name}
        assert faults == {("Counts:Main (string[])_[j]", method, name): 7}
    assert not [stack for stack in stacks if stack[0].startswith("[broken")]


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_flood_of_throws_has_an_exact_count_and_estimated_stacks(runtime, start):
    record_counts(runtime, start, 1000000)
    stacks = folded("r.mprof", "-e", "exception")
    assert sum(stacks.values()) == 1000000 + 14
    assert thrown(stacks, "Expected") == pytest.approx(1000000, rel=0.01)
    assert weight(stacks, "Counts:ThrowRarely ()") == pytest.approx(250000, rel=0.2)
    report = summary("r.mprof")
    assert 0 < report["exception"]["estimated_from"] < 100000


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_flood_of_collections_is_counted_and_hides_no_long_pause(runtime, start):
    truth = record_counts(runtime, start, "collections")
    gc = summary("r.mprof", "-e", "gc")["gc"]
    rows = {row["name"]: row for row in gc["generations"]}
    assert 0 < gc["estimated_from"] < truth["minor"] / 2
    assert (rows["nursery"]["count"], rows["major"]["count"]) == (truth["minor"], 1)
    assert truth["longest"] / 2 < rows["major"]["longest_ns"] < 1.1 * truth["longest"]
    assert gc["p50_ns"] < truth["longest"] / 10


@pytest.mark.timing
@runtimes.on(runtimes.BOEHM, runtimes.BDWGC)
def test_a_flood_of_boehms_collections_is_counted_and_hides_no_long_pause(runtime, start):
    truth = record_counts(runtime, start, "collections")
    gc = summary("r.mprof", "-e", "gc")["gc"]
    [row] = gc["generations"]
    assert 0 < gc["estimated_from"] < truth["major"] / 2
    assert (row["name"], row["count"]) == ("major", truth["major"])
    assert row["longest_ns"] > truth["longest"] / 2
    assert gc["p50_ns"] < truth["longest"] / 10


@pytest.mark.timing
@runtimes.on(runtimes.BOEHM, runtimes.BDWGC)
def test_a_long_pause_after_a_flood_is_counted_once(runtime, start):
    truth = record_counts(runtime, start, "ebb")
    assert summary("r.mprof", "-e", "gc")["gc"]["count"] == truth["major"]


@runtimes.on(*runtimes.WITH_EVENTS)
def test_compiled_methods_and_sizes_equal_the_perf_maps(runtime):
    mprof("record", "-o", "r.mprof", "--", runtime.mono, "--jitmap", "-O=-aot",
          compile_program("Undisturbed"), status=42)
    report = summary("r.mprof", "-e", "jit")
    perf_map = pathlib.Path(f"/tmp/perf-{report['recording']['pid']}.map")
    lines = [line.split(" ", 2) for line in perf_map.read_text().splitlines()]
    perf_map.unlink()
    methods = [(name, int(size, 16)) for _, size, name in lines
               if name.endswith(")") and ":" in name]
    assert len(methods) > 500
    compiled = {stack[0] for stack in folded("r.mprof", "-e", "jit")}
    assert compiled == {f"{name}_[j]" for name, _ in methods}
    assert report["jit"]["count"] == pytest.approx(len(methods), rel=0.02)
    assert report["jit"]["code_bytes"] == pytest.approx(sum(size for _, size in methods), rel=0.02)


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_flood_of_compiles_is_sampled_and_still_counted(runtime, start):
    program = start(runtime.mono, compile_program("Extremes"), "pause", "compile", "pause")
    recorder = attach(start, program.pid, "-e", "jit")
    began = time.monotonic()
    print(file=program.stdin, flush=True)
    assert program.stdout.readline() == "ready\n"
    seconds = time.monotonic() - began
    stop(recorder)
    assert 100000 <= summary("r.mprof")["jit"]["count"] < 100500  # with Mono's own
    sampled = weight(folded("r.mprof"), "[methods not sampled]") > 0
    if not sampled and 100000 <= 8000 * seconds + 3000:  # the budget, and a burst beyond it
        pytest.skip(f"the compiles took {seconds:.1f} s here, which is no flood")
    assert sampled


@runtimes.on(runtimes.V4_8)
def test_an_old_runtime_says_which_events_are_missing(runtime):
    mprof("record", "-o", "r.mprof", "--", runtime.mono, compile_program("Lifetime"), 1, 300)
    text = mprof("report", "r.mprof").stdout
    assert "Lifetime:Spin" in text
    for event in ("alloc", "gc", "jit", "exception"):
        assert f"{event} events are missing" in text


@pytest.mark.parametrize("squeeze", [["--ring-kb", 16], ["--stack-slots", 2]], ids=lambda s: s[0])
def test_what_was_taken_is_reported_or_lost(runtime, start, squeeze):
    record_counts(runtime, start, 3000, "-F", 4999, *squeeze)
    profiler = summary("r.mprof")["profiler"]
    assert profiler["taken"] > 1000
    assert profiler["taken"] == profiler["reported"] + profiler["lost"]
    if "--stack-slots" in squeeze:
        assert thrown(folded("r.mprof", "-e", "exception"), "Expected") == 3000


def test_a_stalled_reader_loses_samples_and_says_so(runtime, start):
    program = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
    recorder = attach(start, program.pid, "-F", 4999, "--ring-kb", 16)
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(1)
    recorder.send_signal(signal.SIGCONT)
    stop(recorder)
    profiler = summary("r.mprof")["profiler"]
    assert profiler["lost"] > 0
    assert profiler["taken"] == profiler["reported"] + profiler["lost"]
    assert "ring buffer full" in mprof("report", "r.mprof").stdout


def test_stacks_stay_whole_when_the_unwind_tables_overflow(runtime, start):
    chains, links, table_slots = 200, 250, 16384
    run("cc", "-shared", f"-Wa,--defsym,CHAINS={chains},--defsym,LINKS={links}", "-o", "chains.so",
        PROGRAMS / "long_chains.s")
    # It outlives the recording, since evicted rules for its compiled code come from its memory.
    program = start(runtime.mono, compile_program("NativeCalls"), 1000, *["./chains.so"] * 3)
    recorder = attach(start, program.pid, "-F", 499)
    for _ in range(2):
        print(0, file=program.stdin, flush=True)
        program.stdout.readline()
    stop(recorder)
    seen = set()
    for stack in folded("r.mprof"):
        if "chain_end" in stack:
            assert "mono_main" in stack and not stack[0].startswith("[")
            numbers = [int(frame[4:]) for frame in stack if frame.startswith("link")]
            assert numbers == list(range(numbers[0], numbers[0] + links))
            seen.update(numbers)
    assert len(seen) > table_slots
    profiler = summary("r.mprof")["profiler"]
    assert profiler["taken"] == profiler["reported"] + profiler["lost"]
