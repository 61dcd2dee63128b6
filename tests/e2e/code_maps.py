"""Perf maps, ours and Mono's, and the tool that shows what we read from a runtime."""
import pathlib

from harness import ROOT, mprof, run

MONO_DUMP = ROOT / "build/tools/mono_dump"


def parse(text):
    """{start: (size, name)}"""
    lines = (line.split(" ", 2) for line in text.splitlines())
    return {int(start, 16): (int(size, 16), name) for start, size, name in lines}


def default_path(pid):
    return pathlib.Path(f"/tmp/perf-{pid}.map")


def ours(process):
    mprof("perf-map", "--pid", process.pid, "-o", "ours.map")
    return parse(pathlib.Path("ours.map").read_text())


def take_map(process):
    """The process's map, without a last line that --jitmap has cut. Removes the file."""
    path = default_path(process.pid)
    text = path.read_bytes().rpartition(b"\n")[0].decode()
    path.unlink()
    return parse(text)


def ask(question, process, addresses):
    """mono_dump's answer for each address."""
    lines = "".join(f"{address:x}\n" for address in addresses)
    return run(MONO_DUMP, question, process.pid, input=lines).stdout.splitlines()
