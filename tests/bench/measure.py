"""Timing a program under a profiler, and showing figures with their spread."""
import dataclasses
import os
import select
import statistics
import subprocess
import time


@dataclasses.dataclass
class Run:
    elapsed: float  # of the program alone, from its exec to its end
    cpu: float  # of the program and the profiler together
    size: int  # of the recording


def timed_run(profiler, program, output="out"):
    """`profiler` is the start of a command line, which takes the program's at its end."""
    if os.path.exists(output):
        os.unlink(output)
    command = [*profiler, "sh", "-c", 'echo $$; exec "$@" >/dev/null', "sh", *program]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE,
                               stderr=subprocess.DEVNULL)
    program_fd = os.pidfd_open(int(process.stdout.readline()))
    began = time.perf_counter()
    select.select([program_fd], [], [])
    elapsed = time.perf_counter() - began
    os.close(program_fd)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, f"{command} failed"
    return Run(elapsed, usage.ru_utime + usage.ru_stime,
               os.path.getsize(output) if os.path.exists(output) else 0)


def seconds(*command):
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=True)
    return time.perf_counter() - began


def against_baseline(baseline, variants, rounds):
    """Alternates the calls. For each variant: its results, each with those before and after it."""
    results = {name: [] for name in variants}
    before = baseline()
    for _ in range(rounds):
        for name, variant in variants.items():
            result, after = variant(), baseline()
            results[name].append((result, before, after))
            before = after
    return results


def excess(triples, figure):
    """By how many percent each result's figure exceeds the mean of its two baselines'."""
    return [100 * (2 * figure(result) / (figure(before) + figure(after)) - 1)
            for result, before, after in triples]


def spread(values, form):
    """The median, and the quartiles in brackets."""
    if len(values) < 3:
        return form.format(statistics.median(values))
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{form.format(middle)} ({form.format(low)} to {form.format(high)})"


def percent(values):
    return spread(values, "{:+.1f}%")


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
