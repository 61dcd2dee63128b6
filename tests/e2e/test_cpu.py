"""CPU samples agree with what the programs measure and see of themselves."""
import pathlib
import re

import pytest

import runtimes
from harness import PROGRAMS, compile_program, facts, folded, mprof, run, summary, weight


def record(runtime, program, *arguments, options=(), frequency=999):
    return mprof("record", "-F", frequency, "-o", "r.mprof", "--", runtime.mono, *options, program,
                 *arguments)


def assert_shares_match(truth, stacks):
    sampled = {name: weight(stacks, f"CpuShares:{name} (") for name in truth}
    for name in truth:
        assert sampled[name] / sum(sampled.values()) == pytest.approx(
            truth[name] / sum(truth.values()), abs=0.03)
    return sum(sampled.values())


@pytest.mark.timing
@runtimes.on(*runtimes.ALL)
def test_shares_equal_the_threads_own_clocks(runtime):
    truth = facts(record(runtime, compile_program("CpuShares"), 2).stdout)
    samples = assert_shares_match(truth, folded("r.mprof"))
    assert samples == pytest.approx(999 * sum(truth.values()), rel=0.1)


@pytest.mark.timing
def test_threads_that_live_a_millisecond_count_in_proportion(runtime):
    truth = facts(record(runtime, compile_program("CpuShares"), "brief", frequency=999).stdout)
    assert_shares_match(truth, folded("r.mprof"))


@runtimes.on(*runtimes.WITH_EVENTS)
def test_threads_have_their_full_names(runtime):
    record(runtime, compile_program("CpuShares"), 0.5)
    roots = {stack[0] for stack in folded("r.mprof", "--threads")
             if any("CpuShares:Medium" in frame for frame in stack)}
    assert roots and all("A thread with a name too long for the kernel" in root for root in roots)


@runtimes.on(*runtimes.ALL)
def test_frames_and_lines_equal_the_programs_own_stack_trace(runtime):
    program = compile_program("OwnStack", "-debug")
    own = re.findall(r"^(\S+) (\d+)$", record(runtime, program, options=["--debug"]).stdout, re.M)
    record(runtime, program)  # the profile must not need --debug
    stack = folded("r.mprof", "--by", "line").most_common(1)[0][0]
    assert any("qsort" in frame and not frame.endswith("_[j]") for frame in stack)

    managed = [frame for frame in stack if frame.endswith("_[j]") and "(wrapper" not in frame]
    assert [name(frame) for frame in managed[-2:]] == ["Report", "Spin"]
    callers = managed[-3::-1]
    assert own.pop(0)[0] == "qsort"  # the wrapper of the native call
    assert [name(frame) for frame in callers] == [method for method, _ in own]
    lines = [(frame, line) for frame, (_, line) in zip(callers, own)
             if frame.startswith(("OwnStack", "Holder", "Boxed"))]
    assert len(lines) == 6
    assert all(frame.endswith(f" OwnStack.cs:{line}_[j]") for frame, line in lines), lines


def name(frame):
    return re.search(r":(<?[^<( ]*)[^ ]* \(", frame)[1]


@pytest.mark.parametrize("depth", [200, 2000, 20000])
def test_deep_stacks_are_whole_or_marked(runtime, depth):
    record(runtime, compile_program("Lifetime"), depth, 700)
    spinning = {s: n for s, n in folded("r.mprof").items() if "Lifetime:Spin (int)_[j]" in s}
    assert spinning
    for stack in spinning:
        if depth < 2048:
            assert stack[0].startswith(("clone", "libc"))
            assert stack.count("Lifetime:Descend (int,int)_[j]") == depth
        else:
            assert stack[0] == "[truncated]"
            assert sum(not frame.endswith("_[k]") for frame in stack) == 2048 + 1


@runtimes.on(*runtimes.ALL)
def test_a_very_large_frame_is_crossed(runtime):
    record(runtime, compile_program("LargeFrame"))
    stacks = folded("r.mprof")
    spinning = {stack: n for stack, n in stacks.items() if "LargeFrame:Spin (byte*)_[j]" in stack}
    assert weight(spinning, "mono_main") > 0.95 * sum(spinning.values())


def test_a_name_longer_than_the_kernel_copies_is_whole(runtime):
    longest = "S" * 512
    source = (PROGRAMS / "Lifetime.cs").read_text()
    pathlib.Path("Long.cs").write_text(source.replace("Spin(", f"{longest}("))
    run("mcs", "Long.cs")
    record(runtime, "Long.exe", 1, 500)
    for event in ("cpu", "jit"):
        names = {frame for stack in folded("r.mprof", "-e", event) for frame in stack}
        assert {name for name in names if ":SSS" in name} == {f"Lifetime:{longest} (int)_[j]"}


def test_kernel_frames_lie_on_top_of_user_ones(runtime):
    record(runtime, compile_program("CpuShares"), "brief")
    cloning = [stack for stack in folded("r.mprof") if "copy_process_[k]" in stack]
    assert any("CpuShares:Main (string[])_[j]" in stack for stack in cloning)
    for stack in cloning:
        kinds = [frame.endswith("_[k]") for frame in stack]
        assert kinds == sorted(kinds)


def test_a_recording_states_its_runtime_and_its_cost(runtime):
    record(runtime, compile_program("Lifetime"), 1, 300)
    report = summary("r.mprof")
    assert report["recording"]["runtime"].startswith("6.8.")
    assert report["recording"]["collector"] == "SGen"
    assert all(report["profiler"][cost] > 0 for cost in ("cpu_ns", "bpf_ns", "memory_bytes"))


def wake_up_interrupts():
    with open("/proc/interrupts") as table:
        [row] = [line.split() for line in table if line.lstrip().startswith("IWI:")]
    return sum(int(word) for word in row if word.isdigit())


@pytest.mark.timing
def test_threads_that_come_and_go_do_not_each_cost_an_interrupt(runtime):
    threads = 15000  # of Extremes.cs
    before = wake_up_interrupts()
    mprof("record", "-q", "-e", "cpu", "-o", "r.mprof", "--", runtime.mono,
          compile_program("Extremes"), "churn")
    assert wake_up_interrupts() - before < threads / 3
