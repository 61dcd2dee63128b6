"""Names stay right while code and processes come and go."""
import glob
import pathlib
import re
import shutil

import pytest

import runtimes
from harness import PROGRAMS, compile_program, folded, mprof, run, summary, weight


@runtimes.on(*runtimes.ALL)
def test_reused_addresses_never_get_another_methods_name(runtime):
    mprof("record", "-F", 1999, "-o", "r.mprof", "--", runtime.mono, compile_program("Churn"), 3)
    pairs = {"dynamic": 0, "plugin": 0}
    stacks = folded("r.mprof")
    for stack, samples in stacks.items():
        for caller, callee in zip(stack, stack[1:]):
            leaf = re.match(r"Churn:Leaf(\d)", callee)
            if leaf and not caller.startswith("[broken"):
                assert f":Step{leaf[1]} (" in caller, stack
                pairs["plugin" if caller.startswith("Plugin:") else "dynamic"] += samples
    assert min(pairs.values()) > 20
    assert weight(stacks, "[broken") < 0.02 * sum(stacks.values())


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.BOEHM, runtimes.V6_12)
def test_plugins_from_memory_and_patched_methods(runtime, start):
    for name in ("Heavy", "Light"):
        run("mcs", "-optimize", "-t:library", f"-out:{name}.dll", PROGRAMS / "Plugin.cs")
    server = start(runtime.mono, compile_program("PluginHost"), "Heavy.dll", "Light.dll")
    mprof("record", "-F", 999, "-d", 2, "-o", "r.mprof", "--pid", server.pid)
    stacks = folded("r.mprof")
    assert weight(stacks, ":Tick_Patch1 (") >= weight(stacks, "PluginHost:Physics") > 0
    assert weight(stacks, "[unknown]") == 0
    assemblies = folded("r.mprof", "--by", "assembly")
    assert weight(assemblies, "Heavy") / weight(assemblies, "Light") == pytest.approx(3, rel=0.25)


def test_a_launcher_script_is_followed_to_mono(runtime):
    script = pathlib.Path("start.sh")
    program = compile_program("Lifetime")
    script.write_text(f"#!/bin/sh\nls >/dev/null\nexec {runtime.mono} {program} 1 500\n")
    script.chmod(0o755)
    mprof("record", "--", "./start.sh")
    [recording] = glob.glob("Lifetime-*.mprof")
    assert weight(folded(recording), "Lifetime:Spin") > 0
    assert weight(folded(recording, "-e", "jit"), "Lifetime:Spin") > 0


def test_mcs_is_seen_from_before_its_first_method():
    shutil.copy(PROGRAMS / "Plugin.cs", ".")
    command = ["mcs", "-t:library", "Plugin.cs"]
    mprof("record", "-F", 4999, "--", *command)
    [recording] = glob.glob("mcs-*.mprof")
    assert weight(folded(recording), "mono_main") > 0
    assert weight(folded(recording, "-e", "jit"), "runtime_invoke") > 0


def test_children_are_followed_and_reported_apart(runtime):
    mprof("record", "-o", "r.mprof", "--", runtime.mono, compile_program("Parent"), runtime.mono,
          compile_program("Lifetime"), 1, 1000)
    roots = {stack[0] for stack in folded("r.mprof", "--threads")
             if "Lifetime:Spin (int)_[j]" in stack}
    assert len(roots) == 2
    report = summary("r.mprof")
    assert report["recording"]["application"] == "Parent"
    assert sum(row["name"].startswith("Lifetime ") for row in report["recording"]["processes"]) == 2
