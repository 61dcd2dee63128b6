"""What recording costs the program, beside perf and Mono's own profiler."""
import contextlib
import functools
import os
import re
import signal
import statistics
import subprocess
import time

import runtimes
import workloads
from harness import MPROF, attach, compile_program, run, stop, summary, wait_until
from measure import (against_baseline, excess, heading, percent, row, seconds, spread,
                     timed_run)

RECORD = [MPROF, "record", "-q", "-o", "out"]
PERF = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", 999, "-o", "out"]
CPU_ONLY = [*RECORD, "-e", "cpu", "-F", 999, "--"]
SERVER_ROUNDS = 5  # for each round, since its pace varies by several percent each second
EXTREMES = {
    "allocate": "allocation, flat out",
    "throw": "100,000 throws a second",
    "convoy": "a lock convoy",
    "threads": "1,000 threads",
    "deep": "1,500-frame stacks",
    "compile": "100,000 compiled methods",
}


def compare(program, profilers, rounds):
    """Each profiler is the start of a command line, and options for Mono."""
    def variant(prefix, *options):
        return lambda: timed_run(prefix, [program[0], *options, *program[1:]])
    variants = {name: variant(*profiler) for name, profiler in profilers.items()}
    return against_baseline(variant([]), variants, rounds)


def slowdown(triples):
    return percent(excess(triples, lambda result: result.elapsed))


def extra_cpu(triples):
    return percent(excess(triples, lambda result: result.cpu))


def baseline_time(triples):
    return f"{statistics.median(before.elapsed for _, before, _ in triples):.1f} s"


def extreme(kind):
    return [runtimes.SGEN.mono, compile_program("Extremes"), kind]


def on_boehm(kind):
    return [runtimes.BOEHM.mono, compile_program("Extremes"), kind, "quit"]


def mcs():
    return workloads.mcs(runtimes.SGEN, workloads.write_source("mcs.cs", 1500))


def csc():
    return workloads.csc(runtimes.V6_12, workloads.write_source("csc.cs", 300))


@contextlib.contextmanager
def starter():
    """What the tests' `start` fixture is, for harness.attach."""
    started = []

    def start(*command, ready=None):
        started.append(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL))
        return started[-1]

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.wait()


def peers(rounds):
    program = mcs()
    results = compare(program, {
        "mprof-bpf, default events": ([*RECORD, "--"],),
        "mprof-bpf, CPU only": (CPU_ONLY,),
        "`perf record -g`, `--jitmap`": ([*PERF, "-g", "--"], "--jitmap"),
        "`perf record --call-graph dwarf,65528`": ([*PERF, "--call-graph", "dwarf,65528", "--"],),
        "`--profile=log:nodefaults,sample=1000`":
            ([], "--profile=log:nodefaults,sample=1000,output=out"),
    }, rounds)
    results |= compare(program, {
        "mprof-bpf `--exact-alloc`": ([*RECORD, "--exact-alloc", "--"],),
        "`--profile=log:alloc`": ([], "--profile=log:alloc,output=out"),
    }, 1)
    heading(f"Beside the peers: mcs for {baseline_time(next(iter(results.values())))}, "
            "CPU only at 999 Hz", "profiler", "slowdown", "extra CPU, with the profiler's", "file")
    for name, triples in results.items():
        size = statistics.median(result.size for result, _, _ in triples)
        row(name, slowdown(triples), extra_cpu(triples), f"{size / 1e6:.3g} MB")


def web_server_round(event_lists):
    with starter() as start:
        command, url = workloads.xsp4(runtimes.SGEN, "site")
        server = start(*command)
        workloads.await_page(url)
        run(*workloads.load(url, 3))

        def request_time():
            report = run(*workloads.load(url, 1)).stdout
            return 1 / float(re.search(r"Requests/sec:\s*(\S+)", report)[1])

        def profiled(events):
            recorder = attach(start, server.pid, *(["-e", events] if events else []),
                              output=f"xsp-{time.time_ns()}")
            request_time()  # while the server's methods are named for the first time
            taken = request_time()
            stop(recorder)
            return taken

        variants = {events: functools.partial(profiled, events) for events in event_lists}
        return against_baseline(request_time, variants, SERVER_ROUNDS)


def web_server(rounds, *event_lists):
    """For each list of events, or None for the default ones: how much longer a request takes."""
    # Each round has its own server, since one stops answering after some minutes of this load.
    results = [web_server_round(event_lists) for _ in range(rounds)]
    return {events: percent([each for result in results for each in excess(result[events], float)])
            for events in event_lists}


def compilers(columns):
    """Each one's name and command. One that is not installed gets a row that says so."""
    yield "mcs", mcs()
    if runtimes.V6_12.mono.exists():
        yield "csc", csc()
    else:
        row("csc", "skipped: it needs conda-forge's Mono 6.12", *[""] * (columns - 2))


def real_programs(rounds):
    heading("Default events on real programs", "program", "runs for", "slowdown", "extra CPU",
            "profiler's memory")
    for name, command in compilers(columns=5):
        triples = compare(command, {"": ([*RECORD, "--"],)}, rounds)[""]
        timed_run([*RECORD, "--"], command)
        memory = summary("out")["profiler"]["memory_bytes"]
        row(name, baseline_time(triples), slowdown(triples), extra_cpu(triples),
            f"{memory / 1e6:.0f} MB")
    row("xsp4 under wrk, attached", "1.0 s", web_server(rounds, None)[None], "", "")


def other_events(rounds):
    heading("Other events", "event", "program", "slowdown")
    for events, figure in web_server(rounds, "wall", "file").items():
        row(f"`{events}`", "xsp4 under wrk", figure)
    row("`path`", "mcs", slowdown(compare(mcs(), {"": ([*RECORD, "-e", "path", "--"],)}, 1)[""]))


def slowdowns(title, programs, rounds, *options):
    heading(title, "work", "runs for", "slowdown", "extra CPU")
    for name, program in programs.items():
        triples = compare(program, {"": ([*RECORD, *options, "--"],)}, rounds)[""]
        row(name, baseline_time(triples), slowdown(triples), extra_cpu(triples))


def extremes(rounds):
    slowdowns("Default events on extremes",
              {**{name: extreme(kind) for kind, name in EXTREMES.items()},
               "allocation, flat out, on Boehm": on_boehm("litter"),
               "collections of an empty Boehm heap": on_boehm("collect")}, rounds)


def no_budget(rounds):
    slowdowns("Default events on floods that have no budget",
              {"threads that end at once": extreme("churn"),
               "dynamic methods that are freed at once": extreme("discard")}, rounds)


def old_kernel(rounds):
    slowdowns("Default events without uprobe_multi links",
              {"mcs": mcs(), EXTREMES["allocate"]: extreme("allocate")}, rounds, "--perf-uprobes")


def floor(rounds):
    heading("CPU only at 999 Hz, 30 frames", "profiler", "slowdown")
    profilers = {"the floor: `perf record`, no stacks": ([*PERF, "--"],), "mprof-bpf": (CPU_ONLY,)}
    for name, triples in compare(extreme("shallow"), profilers, rounds).items():
        row(name, slowdown(triples))


def latency(rounds):
    heading("Start and stop, default events", "from", "to", "time")
    starts, stops = [], []
    with starter() as start:
        program = start(runtimes.SGEN.mono, compile_program("Lifetime"), 12, 600000)
        time.sleep(0.5)
        for turn in range(rounds):
            began, output = time.perf_counter(), f"latency-{turn}"
            recorder = start(MPROF, "record", "-q", "-o", output, "--pid", program.pid)
            while not (os.path.exists(output) and os.path.getsize(output)):
                time.sleep(0.002)
            starts.append(1000 * (time.perf_counter() - began + 1 / 199))
            time.sleep(1)
            began = time.perf_counter()
            recorder.send_signal(signal.SIGINT)
            recorder.wait()
            stops.append(1000 * (time.perf_counter() - began))
        crowd = start(runtimes.SGEN.mono, compile_program("Extremes"), "crowd")
        wait_until(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) > 1000, "its threads exist")
        dumps = [1000 * seconds(MPROF, "threads", "--pid", crowd.pid) for _ in range(rounds)]
    row("start", "first sample, at the latest", spread(starts, "{:.0f} ms"))
    row("Ctrl-C", "exit", spread(stops, "{:.0f} ms"))
    row("`threads` on 1,000 threads", "exit", spread(dumps, "{:.0f} ms"))


def hour(_):
    heading("An hour of ever new stacks, threads and methods", "minutes", "peak resident memory")
    with starter() as start:
        program = start(*extreme("endless"))
        time.sleep(1)
        recorder = attach(start, program.pid, output="hour")
        for minutes in range(10, 61, 10):
            time.sleep(600)
            with open(f"/proc/{recorder.pid}/status") as status:
                peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
            row(minutes, f"{peak * 1024 / 1e6:.0f} MB")
        stop(recorder)
    row("with kernel maps", f"{summary('hour')['profiler']['memory_bytes'] / 1e6:.0f} MB")
