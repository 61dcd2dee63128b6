"""`record` leaves the program alone and gives a whole recording, however either of them ends."""
import glob
import os
import pathlib
import pty
import re
import resource
import shutil
import signal
import time

import pytest

import runtimes
from harness import (MPROF, TIMEOUT, attach, compile_program, folded, mprof, probed_addresses, run,
                     stop, summary, wait_until, weight)

FOREVER = 600000


def spinner(runtime, start, *options):
    return start(runtime.mono, *options, compile_program("Lifetime"), 1, FOREVER)


def assert_refused(result, *words):
    assert result.returncode == 1
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert all(word in result.stderr for word in words), result.stderr
    assert not glob.glob("*.mprof") and not glob.glob(".*")


def test_a_process_that_is_not_mono_is_refused(start):
    other = start("sh", "-c", "echo ready; read line")
    assert_refused(mprof("--pid", other.pid, status=None), "is not running Mono", "give the pid")


def test_a_pid_that_has_gone_is_refused(start):
    gone = start("true", ready=None)
    gone.wait()
    assert_refused(mprof("--pid", gone.pid, status=None), str(gone.pid))


def test_a_threads_id_is_refused_with_that_of_its_process(runtime, start):
    program = spinner(runtime, start)
    thread = max(set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)})
    assert_refused(mprof("--pid", thread, "-d", 1, status=None), "thread", str(program.pid))


def test_a_32_bit_process_is_refused(start, tmp_path_factory):
    program = tmp_path_factory.mktemp("i386") / "pause"
    run("cc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-o", program, "-",
        input=".globl _start\n_start: mov $29, %eax\nint $0x80\njmp _start\n")
    try:
        paused = start(program, ready=None)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_refused(mprof("--pid", paused.pid, status=None), "32-bit", "64-bit")


def test_no_privilege_is_refused(runtime, start):
    result = run("setpriv", "--bounding-set=-all", "--inh-caps=-all", MPROF, "--pid",
                 spinner(runtime, start).pid, status=None)
    assert_refused(result, "no permission")


def test_no_btf_is_refused(runtime, start):
    result = run("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"',
                 "sh", MPROF, "--pid", spinner(runtime, start).pid, status=None)
    assert_refused(result, "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_a_missing_command_is_refused():
    assert_refused(mprof("record", "--", "no-such-program", status=None), "no-such-program")


def test_a_launch_that_fails_leaves_an_earlier_recording():
    pathlib.Path("r.mprof").write_text("earlier")
    mprof("record", "-o", "r.mprof", "--", "no-such-program", status=1)
    assert os.listdir() == ["r.mprof"] and pathlib.Path("r.mprof").read_text() == "earlier"


@pytest.mark.parametrize("arguments", [
    "record", "record --pid 1 -- true", "record mono app.exe", "record -e nope --pid 1",
    "record -d soon --pid 1", "record -d 0 --pid 1", "record -F 0 --pid 1", "--bogus", "bogus"])
def test_wrong_usage(arguments):
    assert mprof(*arguments.split(), status=2).stderr.count("\n") == 1


@runtimes.on(*runtimes.ALL)
def test_the_program_behaves_as_it_does_unprofiled(runtime):
    command = [runtime.mono, compile_program("Undisturbed")]
    alone = run(*command, input="typed", status=42)
    profiled = mprof("record", "-q", "-F", 4999, "--", *command, input="typed", status=42)
    assert (profiled.stdout, profiled.stderr) == (alone.stdout, alone.stderr)


def test_a_launched_program_inherits_nothing_of_ours():
    script = "grep -E 'SigBlk|SigIgn' /proc/self/status; ls /proc/self/fd; nice; env | sort"
    assert mprof("record", "--", "sh", "-c", script).stdout == run("sh", "-c", script).stdout


@pytest.mark.timing
@pytest.mark.parametrize("end", [0, signal.SIGKILL, signal.SIGSEGV], ids=["exit", "kill", "crash"])
def test_a_short_life_is_recorded_whole(runtime, end):
    command = [runtime.mono, compile_program("Lifetime"), 3, 200, int(end)]
    environment = dict(os.environ, MONO_DEBUG="no-gdb-backtrace")
    status = run(*command, status=None, env=environment).returncode
    assert bool(status) == bool(end)
    mprof("record", "-F", 999, "--", *command, status=status, env=environment)
    report = mprof("report")
    assert re.search(r"Lifetime-\d+-\d+\.mprof", report.stderr) and "cut short" not in report.stdout
    stacks = folded(*glob.glob("*.mprof"))
    assert weight(stacks, "Lifetime:Spin (int)") > 20
    assert weight(stacks, "[unknown]") == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_ends_the_recording_and_not_the_target(runtime, start, number):
    program = spinner(runtime, start)
    recorder = attach(start, program.pid)
    time.sleep(0.5)
    stop(recorder, number)
    assert "cut short" not in mprof("report", "r.mprof").stdout
    assert weight(folded("r.mprof"), "Lifetime:Spin") > 0
    assert program.poll() is None and not probed_addresses(program.pid)


def test_a_signal_to_the_launcher_reaches_the_program(runtime, start):
    recorder = start(MPROF, "record", "-o", "r.mprof", "--", runtime.mono,
                     compile_program("Lifetime"), 1, FOREVER)
    recorder.terminate()
    assert recorder.wait(TIMEOUT) == -signal.SIGTERM
    assert "cut short" not in mprof("report", "r.mprof").stdout


@pytest.mark.timing
def test_a_killed_recorder_loses_a_second_at_most_and_leaves_no_probe(runtime, start):
    program = spinner(runtime, start)
    recorder = attach(start, program.pid)
    assert probed_addresses(program.pid)
    time.sleep(2.5)
    recorder.kill()
    recorder.wait()
    wait_until(lambda: not probed_addresses(program.pid), "the probes are gone")
    assert program.poll() is None
    assert summary("r.mprof")["recording"]["duration_ns"] > 1.5e9
    assert "cut short" in mprof("report", "r.mprof").stdout


def test_a_full_disk_keeps_what_was_written(runtime, start):
    program = start(runtime.mono, compile_program("Churn"), 600)
    mprof("record", "-d", 1, "-o", "one-second.mprof", "--pid", program.pid)
    limit = 2 * os.path.getsize("one-second.mprof")
    result = mprof("record", "-o", "r.mprof", "--pid", program.pid, status=1, preexec_fn=lambda:
                   resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "r.mprof" in result.stderr and result.stderr.count("\n") == 1
    assert "cut short" in mprof("report", "r.mprof").stdout
    assert weight(folded("r.mprof"), "Churn:Main") > 0


def test_the_short_form_shows_progress_and_then_the_summary(runtime, start):
    terminal, inner = pty.openpty()
    recorder = start(MPROF, "--pid", spinner(runtime, start).pid, "--duration", "1.5",
                     stderr=inner, ready=None)
    assert "Lifetime:Spin" in recorder.stdout.read()
    assert recorder.wait() == 0
    assert re.search(rb"Recording: 1 s of 1.5, \d+ samples", os.read(terminal, 65536))
    assert len(glob.glob("Lifetime-*.mprof")) == 1


def test_a_recording_is_reported_without_root_or_the_program(runtime):
    shutil.copy(compile_program("Lifetime"), "Gone.exe")
    mprof("record", "--", runtime.mono, "Gone.exe", 1, 300)
    os.unlink("Gone.exe")
    assert "Lifetime:Spin" in run("setpriv", "--bounding-set=-all", MPROF, "report").stdout


@pytest.mark.timing
@pytest.mark.parametrize("option", [
    "--profile=log:alloc,output=/dev/null",
    "--debugger-agent=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0",
], ids=["log", "debugger"])
def test_it_works_beside_monos_own_tools(runtime, start, option):
    program = start(runtime.mono, option, compile_program("Churn"), 600)
    mprof("record", "-d", 2, "-o", "r.mprof", "--pid", program.pid)
    assert weight(folded("r.mprof"), "Churn:Main") > 0
    report = summary("r.mprof")
    assert report["gc"]["count"] > 0 and report["jit"]["count"] > 0
    assert program.poll() is None


def test_two_recorders_see_the_same(runtime, start):
    program = start(runtime.mono, compile_program("Counts"), 100)
    recorders = [attach(start, program.pid, output=name) for name in ("a.mprof", "b.mprof")]
    program.communicate("\n\n")
    for recorder, name in zip(recorders, ("a.mprof", "b.mprof")):
        assert recorder.wait(TIMEOUT) == 0
        assert weight(folded(name, "-e", "exception"), "Counts:Throw") == 100
        assert weight(folded(name, "-e", "alloc"), "Counts:Main") > 0


def test_the_status_is_the_programs_even_if_children_are_ignored():
    mprof("record", "--", "sh", "-c", "exit 42", status=42,
          preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


def test_a_stopped_target_is_recorded_once_it_goes_on(runtime, start):
    program = spinner(runtime, start)
    program.send_signal(signal.SIGSTOP)
    recorder = attach(start, program.pid)
    program.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    stop(recorder)
    assert weight(folded("r.mprof"), "Lifetime:Spin") > 0


@pytest.mark.parametrize("seconds", [-10, 100000])
def test_the_recorder_may_be_in_a_time_namespace(runtime, seconds):
    if not os.path.exists("/proc/self/timens_offsets"):
        pytest.skip("this kernel has no time namespaces")
    run("unshare", "--time", f"--monotonic={seconds}", "--fork", MPROF, "record", "-o", "r.mprof",
        "--", runtime.mono, compile_program("Lifetime"), 1, 1000)
    stacks = folded("r.mprof", "--from", 0.5, "--to", TIMEOUT)
    assert weight(stacks, "Lifetime:Spin") > 0


def test_a_hang_up_reaches_the_program_when_we_lead_the_session(runtime, start):
    terminal, inner = pty.openpty()
    recorder = start("env", "--default-signal=HUP",  # the tests may be run under nohup
                     "sh", "-c", 'exec setsid --ctty "$@" <&2', "sh", MPROF, "record", "-q", "--",
                     runtime.mono, compile_program("Lifetime"), 1, 60000, stderr=inner)
    os.close(terminal)
    assert recorder.wait(TIMEOUT) == -signal.SIGHUP
