"""Every event on every runtime: the table in docs/runtimes.md is what this suite sees."""
import os
import re
import shutil

import pytest

import embedding
import runtimes
from harness import ROOT, attach, compile_program, folded, mprof, run, stop, summary, weight

# For each event, a frame or label that KnownWork.cs must cause.
EXPECTED = {
    "cpu": "KnownWork:Compute ()",
    "alloc": "KnownWork:Allocate ()",
    "lock": "Turnstile",
    "gc": None,
    "jit": "KnownWork:Throw ()",
    "exception": "Refusal",
    "wall": "KnownWork:Contend ()",
    "file": "KnownWork:UseFiles ()",
    "path": "KnownWork:UseFiles ()",
    "coverage": None,
}


def stripped(runtime, build):
    run("strip", "-R", ".gnu_debuglink", "-R", ".note.gnu.build-id", "-o", "engine",
        runtime.require().prefix / build)
    return os.path.abspath("engine")


def executable(runtime):
    return lambda program: [runtime.require().mono, program]


def library(runtime, collector):
    def command(program):
        engine = stripped(runtime, f"lib/libmono{collector}-2.0.so.1")
        host, *_ = embedding.host_command(ROOT / engine)
        return [host, engine, runtime.prefix, program]
    return command


def bundle(program):
    run("mkbundle", "--simple", "--runtime", runtimes.SGEN.mono, "--no-machine-config", "--config",
        "/etc/mono/config", "-L", "/usr/lib/mono/4.5", "-o", "bundle", program)
    return ["./bundle"]


HOSTS = {
    "6.8, SGen": executable(runtimes.SGEN),
    "6.8, Boehm": executable(runtimes.BOEHM),
    "6.8, `libmonosgen`": library(runtimes.SGEN, "sgen"),
    "6.8, `libmonoboehm`": library(runtimes.SGEN, "boehm"),
    "6.8, `mkbundle`": bundle,
    "6.12.0.199, SGen": executable(runtimes.V6_12),
    "6.12.0.199, `libmonoboehm`": library(runtimes.V6_12, "boehm"),
    "6.12.0.90, SGen": executable(runtimes.V6_12_90),
    "5.14, SGen": executable(runtimes.V5_14),
    "5.14, `libmonoboehm`": library(runtimes.V5_14, "boehm"),
    "4.8, SGen": executable(runtimes.V4_8),
}


def documented(host):
    """The events that the host's row in the docs says yes to."""
    table = re.findall(r"^\| (.*?) \| (.*) \|$", (ROOT / "docs/runtimes.md").read_text(), re.M)
    rows = {first: rest.split(" | ") for first, rest in table}
    return {event for event, cell in zip(rows["runtime"], rows[host]) if cell == "yes"}


def was_seen(event, report):
    if event == "gc":
        return report["gc"].get("count", 0) > 0
    if event == "coverage":
        missed = str(summary("r.mprof", "-e", "coverage")["coverage"].get("missed"))
        return "KnownWork:.ctor" in missed and "KnownWork:Throw" not in missed
    return weight(folded("r.mprof", "-e", event), EXPECTED[event]) > 0


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: re.sub(r"[^\w.]+", "-", host).strip("-"))
def test_attached(host, start):
    program = start(*HOSTS[host](compile_program("KnownWork")))
    recorder = attach(start, program.pid, "-e", ",".join(EXPECTED))
    print(file=program.stdin, flush=True)
    assert program.stdout.readline() == "done\n"
    stop(recorder)
    report = summary("r.mprof")
    assert {event for event in EXPECTED if was_seen(event, report)} == documented(host)
    for event in EXPECTED.keys() - documented(host):
        assert f"{event} events are missing" in str(report["recording"]["notes"])


@pytest.mark.parametrize("collector", ["sgen", "boehm"])
def test_a_host_is_attached_before_it_loads_the_runtime(collector, start):
    command = library(runtimes.SGEN, collector)(compile_program("KnownWork"))
    host = start("sh", "-c", 'echo ready; read line; exec "$@"', "sh", *command)
    recorder = attach(start, host.pid, "--any-runtime")
    print(file=host.stdin, flush=True)
    assert host.stdout.readline() == "ready\n"
    host.communicate("\n\n")
    assert recorder.wait() == 0
    assert weight(folded("r.mprof"), "KnownWork:Compute ()") > 0
    assert weight(folded("r.mprof", "-e", "exception"), "Refusal") == 25


def test_a_mono_that_fails_validation_is_named_by_its_perf_map_alone(runtime, start):
    with open("unknown", "wb") as patched:
        patched.write(runtime.mono.read_bytes().replace(b"6.8.0.105", b"4.8.0.105"))
    os.chmod("unknown", 0o755)
    program = start("./unknown", "--jitmap", "-O=-aot", compile_program("Extremes"), "endless",
                    env=dict(os.environ, MONO_PATH="/usr/lib/mono/4.5", MONO_CFG_DIR="/etc"))
    mprof("record", "-e", "cpu", "-F", 4999, "-d", 2, "-o", "r.mprof", "--pid", program.pid)
    with open(f"/tmp/perf-{program.pid}.map") as perf_map:
        listed = {line.split(" ", 2)[-1].strip() + "_[j]" for line in perf_map}
    os.unlink(perf_map.name)
    named = {frame for stack in folded("r.mprof") for frame in stack if frame.endswith("_[j]")}
    assert named and named <= listed
    assert "named only by its perf map" in str(summary("r.mprof")["recording"]["notes"])


def test_another_runtime_is_named_by_its_perf_map_and_frame_pointers(start):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    script = """function inner(n) { let s = 0; for (let i = 1; i < n; i++) s += 1 / i; return s; }
                function outer() { for (;;) inner(1e6); }
                require("fs").writeSync(1, "ready\\n"); outer();"""
    node = start("node", "--perf-basic-prof", "--no-turbo-inlining", "--no-maglev-inlining",
                 "-e", script)
    mprof("record", "-d", 1, "-o", "r.mprof", "--pid", node.pid)
    os.unlink(f"/tmp/perf-{node.pid}.map")
    hottest = folded("r.mprof").most_common(1)[0][0]
    assert "inner" in hottest[-1] and hottest[0] == "_start"
    assert "no process loaded Mono" in str(summary("r.mprof")["recording"]["notes"])
