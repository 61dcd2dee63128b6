"""`doctor` says what works, and gives a remedy for what does not."""
import re

import runtimes
from harness import MPROF, compile_program, mprof, probed_addresses, run


def verdicts(output):
    return {subject.strip(): (verdict, text) for verdict, subject, text
            in re.findall(r"^  (\S+) +(.{20}) (.*)$", output, re.M)}


@runtimes.on(*runtimes.ALL)
def test_a_process_is_checked_and_left_alone(runtime, start):
    program = start(runtime.mono, compile_program("Called"))
    found = verdicts(mprof("doctor", "--pid", program.pid).stdout)
    assert found["cpu"][0] == found["layout"][0] == "ok"
    assert "Mono %d.%d." % runtime.version in found["runtime"][1]
    for site in ("gc_event", "jit_done", "monitor_contention", "exception_throw", "allocator"):
        if runtime in runtimes.WITH_EVENTS:
            assert found[site][0] == "ok" and found[site][1].startswith("at 0x")
        else:
            assert found[site][0] == "limited"
    assert not probed_addresses(program.pid)


def test_without_a_pid_the_default_runtime_is_checked():
    assert "/usr/bin/mono-sgen" in verdicts(mprof("doctor").stdout)["runtime"][1]


def test_a_lack_of_privilege_fails_and_the_rest_is_still_checked():
    found = verdicts(run("setpriv", "--bounding-set=-all", MPROF, "doctor", status=1).stdout)
    assert found["BPF"][0] == "FAILED" and "no permission" in found["BPF"][1]
    assert found["gc_event"][0] == "ok"


def test_a_process_without_mono_fails(start):
    other = start("sh", "-c", "echo ready; read line")
    assert "is not running Mono" in mprof("doctor", "--pid", other.pid, status=1).stdout
