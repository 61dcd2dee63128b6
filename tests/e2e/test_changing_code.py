"""Names stay right while code and processes come and go."""
import glob
import os
import pathlib
import re
import resource
import shutil
import signal

import pytest

import runtimes
from harness import (MPROF, PROGRAMS, TIMEOUT, attach, compile_program, facts, folded, mprof, run,
                     summary, weight)
from native import build_library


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


def compiles_under_launcher(mono, *arguments):
    script = pathlib.Path("start.sh")
    script.write_text(f"#!/bin/sh\n/bin/ls {runtimes.BOEHM.require().mono} >/dev/null\n"
                      f'exec "{mono}" {compile_program("Lifetime")} 1 1000\n')
    script.chmod(0o755)
    mprof("record", "--", "./start.sh", *arguments)
    [recording] = glob.glob("Lifetime-*.mprof")
    assert weight(folded(recording), "Lifetime:Spin") > 0
    return folded(recording, "-e", "jit")


@pytest.mark.parametrize("found", ["by-path", "beside"])
def test_a_launcher_script_is_followed_to_mono(runtime, found):
    """The script mentions another runtime first."""
    if found == "beside":
        pathlib.Path("mono").symlink_to(runtime.mono)
    compiles = compiles_under_launcher(runtime.mono if found == "by-path" else "$PWD/mono")
    for method in ("runtime_invoke_void__this___object", "Lifetime:Main", "Lifetime:Spin"):
        assert weight(compiles, method) > 0


def test_a_runtime_that_a_script_works_out_is_probed_once_it_runs(runtime):
    compiles = compiles_under_launcher(f"$1/{runtime.mono.name}", runtime.mono.parent)
    assert weight(compiles, "Lifetime:End") > 0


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


def test_a_library_in_the_place_of_another_has_its_own_names(runtime):
    libraries = [build_library(f"./{name}.so", f"-DNAME={name}_spin") for name in ("one", "two")]
    addresses = facts(mprof("record", "-F", 999, "-o", "r.mprof", "--", runtime.mono,
                            compile_program("NativeCalls"), 400, *libraries).stdout)
    assert len(set(addresses.values())) == 1
    stacks = folded("r.mprof")
    assert 0.25 < weight(stacks, "one_spin") / weight(stacks, "two_spin") < 4


def test_a_library_is_named_though_the_notice_of_it_was_dropped(runtime, start):
    program = start(runtime.mono, compile_program("NativeCalls"), 500, build_library("./one.so"))
    recorder = attach(start, program.pid)
    recorder.send_signal(signal.SIGSTOP)
    print(20000, file=program.stdin, flush=True)
    program.stdout.readline()
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(TIMEOUT) == 0
    assert weight(folded("r.mprof"), "original_spin") > 0


@pytest.mark.parametrize("options", [[], ["--perf-uprobes"]], ids=["best", "perf"])
def test_events_go_on_after_an_exec_from_a_thread(runtime, options):
    mprof("record", *options, "-o", "r.mprof", "--", runtime.mono, compile_program("ThreadExec"),
          runtime.mono, compile_program("Churn"), 0)
    assert weight(folded("r.mprof"), "Churn:Main") > 0
    assert weight(folded("r.mprof", "-e", "jit"), ":Step") > 0


def descriptor_limit(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_many_children_need_no_higher_limit_on_descriptors(runtime, start):
    count = 12
    # Each child waits for input that never comes.
    child = f"{runtime.mono} {compile_program('NativeCalls')} 0 none <&3 & "
    recorder = start(MPROF, "record", "-o", "r.mprof", "--", "sh", "-c",
                     f"ulimit -n; exec 3<&0; {child * count} wait", ready=None,
                     preexec_fn=descriptor_limit(128, 4096), start_new_session=True)
    try:
        assert [recorder.stdout.readline() for _ in range(1 + count)] == \
            ["128\n"] + ["ready\n"] * count
        recorder.terminate()
        recorder.wait(TIMEOUT)
    finally:
        os.killpg(recorder.pid, signal.SIGKILL)
    names = [row["name"] for row in summary("r.mprof")["recording"]["processes"]]
    assert sum(name.startswith("NativeCalls ") for name in names) == count
    assert "are missing" not in mprof("report", "r.mprof").stdout


def test_the_files_of_ended_programs_are_let_go(runtime):
    for number in range(400):
        shutil.copy("/bin/sleep", f"sleep{number}")
    mprof("record", "-F", 999, "-o", "r.mprof", "--", "sh", "-c",
          'for each in sleep*; do ./$each 0.005; done; "$@"', "sh", runtime.mono,
          compile_program("Lifetime"), 1, 1000, preexec_fn=descriptor_limit(400, 400))
    assert weight(folded("r.mprof"), "Lifetime:Spin") > 0
