"""Allocation figures against what the program itself has counted."""
import collections
import dataclasses
import os
import random
import re

import pytest

import runtimes
from harness import ROOT, attach, compile_program, facts, folded, mprof, run, stop, summary, weight

# MPROF_TEST_SEED=random tries patterns that nothing has been tuned to.
SEED = os.environ.get("MPROF_TEST_SEED", "7")
SEED = random.randrange(10 ** 6) if SEED == "random" else int(SEED)
PATTERNS = ["random", "slow", "cyclic", "one-class-cycle", "long-cycle", "blocks", "paces",
            "mixed", "mixed-cycle", "large", "few-large", "huge", "threads", "short-threads",
            "phased"]
# How far estimates are known to fall short of the usual bounds. docs/allocations.md says why.
LIMITS = {"paces": {"total": 0.02, "classes": 0.07, "methods": 0.07}}
BOEHM_LIMITS = LIMITS | {"short-threads": {"total": 0.03}, "long-cycle": {"classes": 0.03},
                         "threads": {"classes": 0.03}}
MODERN_BOEHM_LIMITS = LIMITS | {"long-cycle": {"classes": 0.04, "methods": 0.07},
                                "large": {"classes": 0.04}}
# Long enough to leave little to chance. Boehm has no buffers by which to weigh classes.
MILLISECONDS = {"sgen": 6000, "boehm": 12000}


def own_facts(output):
    return facts("\n".join(re.findall(r"^(?:class|objects|method|total).*", output, re.M)))


def record(runtime, pattern, *options, milliseconds=None):
    result = mprof("record", "-q", "-e", "alloc", *options, "-o", "a.mprof", "--", runtime.mono,
                   compile_program("Allocations"), pattern, SEED,
                   milliseconds or MILLISECONDS[runtime.collector])
    return own_facts(result.stdout)


def measured():
    """The recording's bytes, under the names that the program uses for its own."""
    sums = collections.Counter()
    for stack, size in folded("a.mprof", "-e", "alloc").items():
        sums["total"] += size
        sums[f"class {stack[-1]}"] += size
        sums[f"method {stack[-2].split(' (')[0]}"] += size
    return sums


def check(truth, total=0.01, classes=0.02, methods=0.05):
    found = measured()
    assert found["total"] == pytest.approx(truth["total"], rel=total), f"seed {SEED}"
    for kind, tolerance in (("class", classes), ("method", methods)):
        names = [name for name in truth if name.startswith(kind)]
        assert {name: found[name] / found["total"] for name in names} == pytest.approx(
            {name: truth[name] / truth["total"] for name in names}, abs=tolerance), f"seed {SEED}"


def check_despite(truth, limits):
    """Past a known limit it fails. Between that and the usual bound, it counts as skipped."""
    check(truth, **limits)
    try:
        check(truth)
    except AssertionError:
        pytest.xfail(f"outside the usual bounds, but within the known limit {limits}")


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.BOEHM)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_total_and_shares_agree_with_the_program(runtime, pattern):
    known = BOEHM_LIMITS if runtime.collector == "boehm" else LIMITS
    check_despite(record(runtime, pattern), known.get(pattern, {}))


@pytest.mark.timing
@runtimes.on(runtimes.V6_12, runtimes.V6_12_90)
def test_later_runtimes_agree_too(runtime):
    check(record(runtime, "mixed"))


@pytest.mark.timing
@runtimes.on(runtimes.BDWGC)
@pytest.mark.parametrize("pattern", ["mixed", "long-cycle", "paces", "large", "huge"])
def test_a_modern_boehm_agrees_too(runtime, pattern):
    check_despite(record(runtime, pattern), MODERN_BOEHM_LIMITS.get(pattern, {}))


@pytest.mark.timing
@runtimes.on(runtimes.BOEHM, runtimes.BDWGC)
def test_free_lists_that_threads_leave_behind_are_not_counted(runtime):
    """Boehm's own count is over 3% too high here, partly for the runtime's own memory."""
    check_despite(record(runtime, "small-jobs"), {"total": 0.025})


def without_export(runtime, name, prefix):
    hidden = prefix / "bin/mono"
    hidden.parent.mkdir()
    hidden.write_bytes(runtime.mono.read_bytes().replace(name, b"XX" + name[2:]))
    hidden.chmod(0o755)
    for folder in ("lib", "etc"):
        (prefix / folder).symlink_to(runtime.prefix / folder)
    return dataclasses.replace(runtime, mono=hidden)


@pytest.mark.timing
@runtimes.on(runtimes.BDWGC)
def test_a_boehm_whose_free_lists_are_not_found_has_each_object_probed(runtime, tmp_path):
    runtime = without_export(runtime, b"GC_generic_malloc_many", tmp_path)
    assert "alloc_free_list" not in run(ROOT / "build/tools/probe_sites", runtime.mono).stdout
    check(record(runtime, "mixed"))


@runtimes.on(runtimes.BDWGC)
def test_a_boehm_that_hides_its_count_gives_no_estimate_but_can_be_counted(runtime, tmp_path):
    runtime = without_export(runtime, b"GC_arrays", tmp_path)
    record(runtime, "mixed", milliseconds=100)
    assert "alloc events are missing" in str(summary("a.mprof")["recording"]["notes"])
    check(record(runtime, "large", "--exact-alloc", milliseconds=500), total=0.02)


@pytest.mark.timing
@runtimes.on(runtimes.V5_14)
@pytest.mark.parametrize("pattern", ["slow", "mixed"])
def test_a_runtime_that_keeps_no_count_has_a_rougher_total(runtime, pattern):
    check_despite(record(runtime, pattern), {"total": 0.15})


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.BOEHM, runtimes.BDWGC)
def test_the_plugin_that_allocates_is_blamed_not_the_one_that_collects(runtime):
    truth = record(runtime, "plugins")
    assert truth["method Sites:Site0"] > 2 * truth["method Sites:Site1"]
    check_despite(truth, {"classes": 0.05})


@pytest.mark.timing
def test_a_kernel_without_multi_links_gets_the_same_figures(runtime):
    check(record(runtime, "random", "--perf-uprobes"))


def record_attached(start, runtime, pattern, milliseconds, *options):
    program = start(runtime.mono, compile_program("Allocations"), pattern, SEED, milliseconds,
                    "wait")
    recorder = attach(start, program.pid, *options, output="a.mprof")
    print(file=program.stdin, flush=True)
    output = ""
    for line in program.stdout:
        output += line
        if line.startswith("total="):
            break
    stop(recorder)
    return own_facts(output)


@pytest.mark.timing
@runtimes.on(runtimes.SGEN, runtimes.BOEHM)
def test_attaching_counts_only_what_is_allocated_meanwhile(runtime, start):
    check(record_attached(start, runtime, "random", MILLISECONDS[runtime.collector]))


@pytest.mark.timing
@pytest.mark.parametrize("pattern", ["blocks", "phased"])
def test_the_fewer_samples_of_a_long_recording_are_enough(runtime, start, pattern):
    check(record_attached(start, runtime, pattern, 28000, "--duration", 32))


@runtimes.on(*runtimes.WITH_EVENTS)
def test_the_allocating_method_stands_above_the_class(runtime):
    record(runtime, "mixed", milliseconds=500)
    stacks = folded("a.mprof", "-e", "alloc")
    assert not [stack for stack in stacks if "(wrapper" in stack[-2]]
    busiest = max(stacks, key=stacks.get)
    assert busiest[-2].startswith("Sites:Site") and busiest[-3].startswith("Allocations:Run")


def logged_classes(runtime, *command):
    """The bytes of each class, by Mono's own profiler."""
    run(runtime.original, "--profile=log:nodefaults,alloc,output=a.mlpd", *command)
    report = run("mprof-report", "--reports=alloc", "a.mlpd").stdout
    return {name: int(size)
            for size, name in re.findall(r"^ *(\d+) +\d+ +\d+ (\S+)$", report, re.M)}


@runtimes.on(*runtimes.WITH_EVENTS, runtimes.BDWGC)
def test_exact_mode_counts_every_object(runtime):
    truth = record(runtime, "large", "--exact-alloc", milliseconds=500)
    found = measured()
    own = [name for name in truth if re.match(r"class (?!System)", name)]
    assert own and {name: found[name] for name in own} == {name: truth[name] for name in own}
    check(truth, total=0.02)


def test_exact_mode_agrees_with_the_log_profiler(runtime):
    command = compile_program("Allocations"), "fixed", SEED, 0
    logged = logged_classes(runtime, *command)
    mprof("record", "-q", "--exact-alloc", "-o", "a.mprof", "--", runtime.mono, *command)
    found = measured()
    for name in ("Pair", "Twin", "Word", "Wide", "Step"):
        assert found[f"class {name}"] == logged[name] > 0


def test_exact_mode_breaks_no_stack_when_its_tables_start_afresh(runtime):
    truth = record(runtime, "phased", "--exact-alloc", "--table-limit", 100, milliseconds=4000)
    assert weight(folded("a.mprof", "-e", "alloc"), "stack forgotten") == 0
    check(truth, total=0.02)


def test_exact_mode_needs_a_command():
    result = mprof("record", "--exact-alloc", "-p", os.getpid(), status=2)
    assert "--exact-alloc needs a command" in result.stderr
