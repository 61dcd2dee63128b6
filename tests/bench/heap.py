#!/usr/bin/python3
"""Times `heap` on ten million objects, beside the pause of Mono's own heap shot.

With --scale, as in `make bench`, it also takes a hundred million, which needs 12 GB of memory.
It exits with 1 if a goal is missed.
"""
import argparse
import collections
import contextlib
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

import runtimes  # noqa: E402
from harness import MPROF, compile_program, mprof  # noqa: E402
from heaps import tell  # noqa: E402

OBJECTS = 10_000_000
SHAPES = ["lists", "cache", "tangle", "forest"]  # see HeapLarge.cs
RUNTIMES = {each.name: each for each in runtimes.WITH_EVENTS if each.collector == "sgen"}
PAUSE_GOAL = 1 / 5  # of the heap shot's
SECONDS_GOAL = 3
GROWTH_GOAL = 15  # for ten times the objects; caches and the TLB take the rest

Cost = collections.namedtuple("Cost", "pause seconds user system megabytes")


@contextlib.contextmanager
def program(runtime, objects, shape, *options):
    command = [runtime.mono, *options, compile_program("HeapLarge"), str(objects), shape]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "LD_LIBRARY_PATH": runtime.prefix / "lib"}) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def snapshot_cost(pid, objects):
    began = time.monotonic()
    profiler = subprocess.Popen([MPROF, "heap", "--pid", str(pid), "-o", "heap.mprof"],
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(profiler.pid, 0)
    seconds = time.monotonic() - began
    assert status == 0, profiler.stderr.read()
    heap = json.loads(mprof("report", "heap.mprof", "--format", "json").stdout)["heap"]
    assert heap["count"] >= objects
    return Cost(heap["pause_ns"] / 1e9, seconds, usage.ru_utime, usage.ru_stime,
                usage.ru_maxrss / 1024)


def our_cost(runtime, objects, shape, runs):
    with program(runtime, objects, shape) as process:
        costs = [snapshot_cost(process.pid, objects) for _ in range(runs)]
    cost = Cost(*map(statistics.median, zip(*costs)))
    print(f"{shape:7} {objects:>11,} objects: pause {cost.pause * 1000:5.0f} ms, "
          f"command {cost.seconds:5.2f} s ({cost.user:.2f} user, {cost.system:.2f} system), "
          f"{cost.megabytes:5.0f} MB")
    return cost


def heapshot_pause(runtime, shape, runs):
    """A heap shot is part of a major collection, which the program asks for and times."""
    with program(runtime, OBJECTS, shape, "--profile=log:heapshot,output=/dev/null") as process:
        return statistics.median(int(tell(process)) for _ in range(runs)) / 1000


def check(what, value, goal):
    verdict = "" if value <= goal else " MISSED"
    print(f"        {what}: {value:.2f} (goal: at most {goal:g}){verdict}")
    return value <= goal


def measure(runtime, shape, runs, scale):
    ours = our_cost(runtime, OBJECTS, shape, runs)
    theirs = heapshot_pause(runtime, shape, runs)
    met = [check(f"pause over log:heapshot's {theirs * 1000:.0f} ms", ours.pause / theirs,
                 PAUSE_GOAL),
           check("seconds", ours.seconds, SECONDS_GOAL)]
    if scale:
        large = our_cost(runtime, 10 * OBJECTS, shape, runs)
        met += [check("growth in time", large.seconds / ours.seconds, GROWTH_GOAL),
                check("growth in memory", large.megabytes / ours.megabytes, GROWTH_GOAL)]
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: all")
    parser.add_argument("--runtime", choices=RUNTIMES, default=runtimes.SGEN.name)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", action="store_true", help="for the first shape")
    options = parser.parse_args()
    runtime = RUNTIMES[options.runtime]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        met = [measure(runtime, shape, options.runs, options.scale and not index)
               for index, shape in enumerate(options.shape or SHAPES)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
