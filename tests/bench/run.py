"""Prints the tables of docs/performance.md. Run it as root, on a machine that is otherwise idle.

A slowdown is the median, with the quartiles, of runs that alternate with unprofiled ones.
"""
import argparse
import os
import platform
import re
import sys
import tempfile

import accuracy
import overhead
import reporting
from harness import ROOT, run


def heap(_):
    result = run(sys.executable, ROOT / "tests/bench/heap.py", "--scale", status=None,
                 timeout=None)
    print(f"\n{result.stdout}{result.stderr}")


PARTS = {part.__name__: part for part in (
    overhead.peers, overhead.real_programs, overhead.extremes, overhead.no_budget,
    overhead.old_kernel, overhead.floor, overhead.other_events, overhead.latency,
    reporting.formats, reporting.perf_script, heap, accuracy.allocations, overhead.hour)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but hour")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    with open("/proc/cpuinfo") as processors:
        model = re.search(r"model name\s*: (.*)", processors.read())[1]
    print(f"{os.cpu_count()} CPUs, {model}, Linux {platform.release()}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.parts or [name for name in PARTS if name != "hour"]:
            PARTS[name](arguments.rounds)


if __name__ == "__main__":
    main()
