"""The profiler comes and goes, mostly by SIGKILL, and a program that checks itself never notices.

`make soak` runs the long form. MPROF_SOAK_SEED repeats a run's choices.
"""
import collections
import contextlib
import ctypes
import os
import pathlib
import random
import re
import select
import signal
import subprocess
import time

import pytest

import runtimes
from harness import MPROF, TIMEOUT, attach, compile_program, mprof, probed_addresses, wait_until

CYCLES = int(os.environ.get("MPROF_SOAK_CYCLES", 12))
SEED = int(os.environ.get("MPROF_SOAK_SEED", 1))
RECORD = "record -q -d 0.3 -o r.mprof"
COMMANDS = [
    RECORD,
    f"{RECORD} -F 4999 -e cpu,wall,alloc,lock,gc,jit,exception,file,path",
    f"{RECORD} --perf-uprobes",
    "top -d 0.3",
    "threads",
    "heap -q -o h.mprof",
]
# From linux/bpf.h and asm/unistd_64.h.
GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}
SYS_BPF = 321


def bpf_objects(pid):
    """The programs, maps and links that a process holds, each as its kind and id."""
    found = set()
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").glob("*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.update(re.findall(r"^(prog|map|link)_id:\s*(\d+)", path.read_text(), re.M))
    return {(kind, int(number)) for kind, number in found}


def exists(kind, number):
    """Asks for the next id, since opening the object would itself keep it alive."""
    request = (ctypes.c_uint32 * 3)(number - 1)
    status = ctypes.CDLL(None).syscall(SYS_BPF, GET_NEXT_ID[kind], request, ctypes.sizeof(request))
    return status == 0 and request[1] == number


def check_unharmed(program):
    assert program.poll() is None
    print(file=program.stdin, flush=True)
    assert select.select([program.stdout], [], [], TIMEOUT)[0], "the program hangs"
    assert program.stdout.readline().strip().isdigit(), "the program has ended"
    wait_until(lambda: not probed_addresses(program.pid), "the probes are gone")


def seconds_to_run(arguments):
    began = time.monotonic()
    mprof(*arguments)
    return time.monotonic() - began


def run_and_kill(arguments, delay):
    """Gives what the profiler held when it was killed, or None if it finished first."""
    with subprocess.Popen([MPROF, *arguments], stdout=subprocess.DEVNULL) as profiler:
        try:
            assert profiler.wait(delay) == 0
            return None
        except subprocess.TimeoutExpired:
            held = bpf_objects(profiler.pid)
            profiler.kill()
            assert profiler.wait() in (0, -9)
            return held


def test_the_check_for_leftovers_sees_a_running_recorders_objects(runtime, start):
    program = start(runtime.mono, compile_program("Soak"))
    recorder = start(MPROF, "record", "-q", "--pid", program.pid, ready=None)
    wait_until(lambda: probed_addresses(program.pid), "it records")
    assert {kind for kind, number in bpf_objects(recorder.pid) if exists(kind, number)} == \
        set(GET_NEXT_ID)


@pytest.mark.parametrize("options", [[], ["--perf-uprobes"]], ids=["best", "perf"])
def test_a_kill_while_probes_are_being_removed_leaves_none(runtime, start, options):
    program = start(runtime.mono, compile_program("Extremes"), "pause")
    recorder = attach(start, program.pid, "-e", "gc,jit", *options)
    assert probed_addresses(program.pid)
    recorder.send_signal(signal.SIGINT)
    time.sleep(0.03)
    recorder.kill()
    wait_until(lambda: not probed_addresses(program.pid), "the probes are gone")


@runtimes.on(runtimes.SGEN, runtimes.BOEHM)
def test_the_target_survives_and_nothing_is_left(runtime, start):
    program = start(runtime.mono, compile_program("Soak"))
    commands = [[*command.split(), "--pid", str(program.pid)] for command in COMMANDS
                if runtime.collector == "sgen" or not command.startswith("heap")]
    # Drawn from a whole run's length, the kills fall in loading, attaching and detaching too.
    lengths = [seconds_to_run(command) for command in commands]
    chance = random.Random(SEED)
    killed, objects = 0, set()
    for cycle in range(CYCLES):
        turn = cycle % len(commands)
        held = run_and_kill(commands[turn], chance.uniform(0, lengths[turn]))
        killed += held is not None
        objects |= held or set()
        check_unharmed(program)
    wait_until(lambda: not any(exists(*each) for each in objects), "the BPF objects are gone")
    program.stdin.close()
    assert program.wait(TIMEOUT) == 0
    assert killed and objects
    print(f"\nMono {runtime.name}: {CYCLES} cycles, {killed} ended by SIGKILL; all gone:",
          dict(collections.Counter(kind for kind, _ in objects)))
