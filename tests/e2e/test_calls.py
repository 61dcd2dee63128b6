"""`record --calls` counts every call of the chosen methods, by caller."""
import runtimes
from harness import TIMEOUT, attach, compile_program, folded, mprof, weight


def calls(stacks, method, caller=""):
    return weight({s: n for s, n in stacks.items() if method in s[-1]}, caller)


@runtimes.on(*runtimes.WITH_EVENTS)
def test_compiled_and_precompiled_methods_of_a_running_program(runtime, start):
    program = start(runtime.mono, compile_program("Called"))
    recorder = attach(start, program.pid, "--calls", "Called:Price", "--calls",
                      "System.Guid:NewGuid ()", "--calls", "Called:Missing")
    program.communicate("500\n", timeout=TIMEOUT)
    assert recorder.wait(TIMEOUT) == 0
    stacks = folded("r.mprof", "-e", "calls")
    assert calls(stacks, "Called:Price", "Called:Often") == 15000
    assert calls(stacks, "Called:Price", "Called:Seldom") == 500
    assert calls(stacks, "Guid:NewGuid", "Called:Seldom") == 500
    assert sum(stacks.values()) == 16000
    assert "no code of Called:Missing was found" in mprof("report", "r.mprof").stdout


def test_a_method_compiled_during_the_recording_says_what_was_missed(runtime):
    mprof("record", "-o", "r.mprof", "--calls", "Shop.Called:Price (int)", "--", runtime.mono,
          compile_program("Called"), input="100\n")
    assert 3100 <= calls(folded("r.mprof", "-e", "calls"), "Called:Price") <= 3100 + 31
    assert "was compiled during the recording" in mprof("report", "r.mprof").stdout


def test_a_fifth_method_is_refused():
    options = [f"--calls=A:M{n}" for n in range(5)]
    assert "'A:M4' is a fifth method" in mprof("record", *options, "--pid", 1, status=2).stderr
