"""Stacks reach the root, and frames have names, in programs that people really run."""
import pytest

import runtimes
import workloads
from harness import folded, mprof, weight

FREQUENCY = 1999  # enough samples for a tenth of a percent to mean something


def assert_whole_and_named(stacks):
    samples = sum(stacks.values())
    broken = {s: n for s, n in stacks.items() if s[0].startswith(("[broken", "[truncated"))}
    frames = sum(len(s) * n for s, n in stacks.items())
    unknown = sum(s.count("[unknown]") * n for s, n in stacks.items())
    assert samples > 2000
    assert sum(broken.values()) <= 0.001 * samples, [s[:3] for s in broken]
    assert unknown < 0.001 * frames


@pytest.mark.timing
@runtimes.on(*runtimes.ALL)
def test_mcs(runtime):
    source = workloads.write_source("big.cs", 1500)
    mprof("record", "-F", FREQUENCY, "-o", "r.mprof", "--", *workloads.mcs(runtime, source))
    stacks = folded("r.mprof")
    assert_whole_and_named(stacks)
    assert weight(stacks, "Mono.CSharp.Driver:Main (string[])") > 0.5 * sum(stacks.values())


@pytest.mark.timing
@runtimes.on(runtimes.V6_12)
def test_csc(runtime):
    source = workloads.write_source("big.cs", 300)
    mprof("record", "-F", FREQUENCY, "-o", "r.mprof", "--", *workloads.csc(runtime, source))
    stacks = folded("r.mprof")
    assert_whole_and_named(stacks)
    assert weight(stacks, "Microsoft.CodeAnalysis.") > 0.5 * sum(stacks.values())


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.BOEHM)
def test_xsp4_attached_under_load(runtime, start):
    command, url = workloads.xsp4(runtime, "site")
    server = start(*command, ready=None)
    workloads.await_page(url)
    start(*workloads.load(url, 30), ready=None)
    mprof("record", "-F", FREQUENCY, "-d", 5, "-o", "r.mprof", "--pid", server.pid)
    stacks = folded("r.mprof")
    assert_whole_and_named(stacks)
    assert weight(stacks, "ASP.index_aspx:") > 0.05 * sum(stacks.values())
    workloads.await_page(url)
