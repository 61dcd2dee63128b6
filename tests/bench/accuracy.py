"""How far the allocation estimate of a real program is from the count of `--exact-alloc`."""
import collections

import overhead
from harness import folded
from measure import heading, row, spread, timed_run

UNSEEN = "[caller not sampled]"


def shares(program, *options):
    """The total, and the percentage of it for each class and for each allocating method."""
    timed_run([*overhead.RECORD, *options, "--"], program)
    stacks = folded("out", "-e", "alloc")
    total = sum(stacks.values())
    classes, methods = collections.Counter(), collections.Counter()
    for stack, size in stacks.items():
        classes[stack[-1]] += 100 * size / total
        methods[stack[-2]] += 100 * size / total
    return total, classes, methods


def worst(found, truth):
    return max(abs(found[name] - truth[name]) for name in {*found, *truth} - {UNSEEN})


def allocations(rounds):
    heading("Allocation estimates against exact counts", "program", "total",
            "worst class, in points", "worst method", f"`{UNSEEN}`")
    for name, program in overhead.compilers(columns=5):
        total, classes, methods = shares(program, "--exact-alloc")
        runs = [shares(program) for _ in range(rounds)]
        row(name, spread([100 * (run[0] / total - 1) for run in runs], "{:+.1f}%"),
            spread([worst(run[1], classes) for run in runs], "{:.1f}"),
            spread([worst(run[2], methods) for run in runs], "{:.1f}"),
            spread([run[2][UNSEEN] for run in runs], "{:.0f}%"))
