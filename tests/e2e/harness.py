"""Runs mprof-bpf and the test programs as a user would."""
import collections
import json
import os
import pathlib
import signal
import subprocess
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
MPROF = pathlib.Path(os.environ.get("MPROF", ROOT / "build/mprof-bpf"))
TIMEOUT = int(os.environ.get("MPROF_TEST_TIMEOUT", 180))


def run(*command, status=0, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    options.setdefault("timeout", TIMEOUT)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            **options)
    assert status in (None, result.returncode), \
        f"{command} gave {result.returncode}:\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
    return result


def mprof(*arguments, **options):
    return run(MPROF, *arguments, **options)


def compile_program(name, *flags):
    """Builds tests/programs/NAME.cs, unless that is done, and gives the assembly's path."""
    source = PROGRAMS / f"{name}.cs"
    folder = ROOT / "build/programs" / "".join(c for c in "".join(flags) if c.isalnum())
    output = folder / (name + (".dll" if "-t:library" in flags else ".exe"))
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        output.parent.mkdir(parents=True, exist_ok=True)
        run("mcs", "-unsafe", "-optimize", *flags, f"-out:{output}", source)
    return output


def folded(recording, *options):
    """The recording's stacks, each a tuple of frames from the root, with their weights."""
    stacks = collections.Counter()
    for line in mprof("report", recording, "--folded", *options).stdout.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(weight)
    return stacks


def weight(stacks, text):
    """The weight of the stacks in which some frame contains `text`."""
    return sum(n for stack, n in stacks.items() if any(text in frame for frame in stack))


def facts(output):
    """What a test program says of itself, on lines of the form `NAME=NUMBER`."""
    pairs = (line.rsplit("=", 1) for line in output.splitlines() if "=" in line)
    return {name: float(value) for name, value in pairs}


def summary(recording, *options):
    """The JSON report."""
    return json.loads(mprof("report", recording, "--format", "json", *options).stdout)


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def attach(start, pid, *options, output="r.mprof"):
    """Starts a recorder with the `start` fixture, and returns once it has written something."""
    recorder = start(MPROF, "record", "-q", "-o", output, "--pid", pid, *options, ready=None)
    wait_until(lambda: recorder.poll() is not None or os.path.exists(output) and
               os.path.getsize(output), "it records")
    assert recorder.poll() is None
    return recorder


def stop(recorder, number=signal.SIGINT):
    recorder.send_signal(number)
    assert recorder.wait(TIMEOUT) == 0


def probed_addresses(pid):
    """Where the process's code differs from its files': each uprobe's breakpoint."""
    found = []
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for bounds, mode, offset, _, inode, *_ in map(str.split, maps.readlines()):
            if mode != "r-xp" or inode == "0":
                continue
            start, end = (int(bound, 16) for bound in bounds.split("-"))
            with open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file:
                stored = os.pread(file.fileno(), end - start, int(offset, 16))
            live = os.pread(memory.fileno(), len(stored), start)
            if live != stored:
                found += [start + i for i, (a, b) in enumerate(zip(live, stored)) if a != b]
    return found
