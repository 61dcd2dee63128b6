"""A process that grows: `heap` says which part of its memory did."""
import pathlib

import pytest

import runtimes
from harness import compile_program, mprof
from heaps import take_snapshot, tell

MEGABYTE = 1 << 20


def resident_bytes(pid):
    rollup = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(rollup.split("Rss:")[1].split()[0]) << 10


@runtimes.on(*runtimes.WITH_EVENTS)
def test_growth_shows_in_the_part_of_memory_that_grew(start, runtime):
    process = start(runtime.mono, compile_program("HeapService"))

    def split():
        parts = take_snapshot(process.pid).figures["heap.memory"]
        assert sum(parts.values()) == pytest.approx(resident_bytes(process.pid), abs=MEGABYTE)
        return {name: size / MEGABYTE for name, size in parts.items()}

    before = split()
    assert 8 <= before["managed heap"] < 20 and before["mapped files"] > 3
    # The command; the part that grows, with its least and most; the most that others may grow.
    for command, part, least, most, others in [("native 100", "other native", 99, 102, 1),
                                               ("stack 30", "stacks", 29.5, 31, 1),
                                               ("managed 100", "managed heap", 95, 140, 8),
                                               ("compile 300", "JIT code", 1.5, 6, 40)]:
        assert tell(process, command) == "done"
        after = split()
        growth = {name: after[name] - before[name] for name in after}
        assert least <= growth.pop(part) <= most, (command, before, after)
        assert max(growth.values()) <= others, (command, before, after)
        before = after


@runtimes.on(runtimes.BOEHM)
def test_boehm_gives_the_split_and_says_that_objects_are_not_listed(start, runtime):
    output = mprof("heap", "-p", start(runtime.mono, compile_program("HeapService")).pid).stdout
    assert "objects are not listed" in output
    assert all(part in output for part in ("managed heap", "JIT code", "other native"))


@runtimes.on(runtimes.V4_8)
def test_a_runtime_that_is_too_old_is_refused(start, runtime):
    process = start(runtime.mono, compile_program("HeapLarge"), 1000, "lists")
    assert "needs Mono 5 or later" in mprof("heap", "-p", process.pid, status=1).stderr
