"""Runs mprof-bpf and the test programs as a user would."""
import collections
import os
import pathlib
import subprocess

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
