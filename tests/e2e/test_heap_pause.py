"""The pause of `heap` leaves the process as it was, whatever becomes of the profiler."""
import os
import pathlib
import random
import signal
import subprocess
import threading
import time

import pytest

import runtimes
from harness import MPROF, PROGRAMS, TIMEOUT, compile_program, mprof, run
from heaps import take_snapshot, tell

COUNTED_SIGNAL = 60  # see bystanders.c


def statuses(pid):
    texts = []
    for task in pathlib.Path(f"/proc/{pid}/task").iterdir():
        try:
            texts.append((task / "status").read_text())
        except OSError:
            pass  # the thread has ended
    return texts


def is_traced(pid):
    return "TracerPid:\t0\n" not in pathlib.Path(f"/proc/{pid}/status").read_text()


def is_free(pid):
    return all("TracerPid:\t0\n" in text and "State:\tt" not in text and "State:\tT" not in text
               for text in statuses(pid))


def is_stopped(pid):
    return all("State:\tT" in text for text in statuses(pid))


def await_condition(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start_pausing(pid):
    """Starts `heap`, and comes back during its pause, or else when it has ended."""
    profiler = subprocess.Popen([MPROF, "heap", "-q", "-p", str(pid), "-o", "heap.mprof"],
                                stderr=subprocess.PIPE, text=True)
    while profiler.poll() is None and not is_traced(pid):
        time.sleep(0.0002)
    return profiler


@pytest.fixture
def start_with_bystanders(start, runtime):
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", "bystanders.so", PROGRAMS / "bystanders.c")
    return lambda name: start("env", "LD_PRELOAD=./bystanders.so", runtime.mono,
                              compile_program(name))


@pytest.fixture
def signal_storm():
    """Sends signals until the function that it gives is called, which says how many."""
    sent, done = [], threading.Event()

    def begin(pid):
        def send():
            while not done.wait(0.0005):
                os.kill(pid, COUNTED_SIGNAL)
                sent.append(1)

        sender = threading.Thread(target=send)
        sender.start()
        return lambda: done.set() or sender.join() or len(sent)

    yield begin
    done.set()


def test_blocked_system_calls_carry_on(start_with_bystanders):
    process = start_with_bystanders("HeapService")
    for _ in range(3):
        take_snapshot(process.pid)
    assert tell(process, "serve 1") == "done"
    assert os.path.getsize("interruptions") == 0


def test_every_signal_arrives_once(start_with_bystanders, signal_storm):
    process = start_with_bystanders("HeapChurn")
    finish = signal_storm(process.pid)
    for _ in range(10):
        take_snapshot(process.pid)
    sent = finish()
    await_condition(lambda: os.path.getsize("signals") >= sent)
    assert os.path.getsize("signals") == sent


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_killing_the_profiler_leaves_the_process_running(start_with_bystanders, signal_storm):
    process = start_with_bystanders("HeapChurn")
    finish = signal_storm(process.pid)
    chance, during_pause = random.Random(1), 0
    for _ in range(25):
        profiler = start_pausing(process.pid)
        time.sleep(chance.choice([0, 0.001, 0.01]) * chance.random())
        during_pause += is_traced(process.pid)
        profiler.kill()
        profiler.communicate()
        await_condition(lambda: is_free(process.pid))
    sent = finish()
    assert during_pause
    assert tell(process).startswith("rounds=")
    await_condition(lambda: os.path.getsize("signals") == sent)


def test_stopping_the_profiler_does_not_hold_the_process(start, runtime):
    process = start(runtime.mono, compile_program("HeapService"))
    assert tell(process, "managed 100") == "done"
    during_pause = 0
    for _ in range(5):
        profiler = start_pausing(process.pid)
        profiler.send_signal(signal.SIGSTOP)
        during_pause += is_traced(process.pid)
        await_condition(lambda: is_free(process.pid))
        profiler.kill()
        profiler.communicate()
    assert during_pause


def test_a_stopped_process_is_read_and_stays_stopped(start, runtime):
    process = start(runtime.mono, compile_program("HeapService"))
    process.send_signal(signal.SIGSTOP)
    await_condition(lambda: is_stopped(process.pid))
    assert take_snapshot(process.pid).objects("Shop.Page") == 2000
    await_condition(lambda: is_stopped(process.pid))
    process.send_signal(signal.SIGCONT)
    assert tell(process, "serve 1") == "done"


def test_a_process_that_dies_during_the_pause_gives_an_error_and_no_file(start, runtime):
    process = start(runtime.mono, compile_program("HeapService"))
    assert tell(process, "managed 200") == "done"
    profiler = start_pausing(process.pid)
    process.kill()
    message = profiler.communicate()[1]
    assert process.wait() == -signal.SIGKILL
    if profiler.returncode == 0:
        pytest.skip("the snapshot was over before the process could be killed")
    assert message == f"mprof-bpf: process {process.pid} has exited\n"
    assert not os.listdir()


def test_a_thread_that_cannot_stop_does_not_hold_the_others(start_with_bystanders, monkeypatch):
    monkeypatch.setenv("STUCK", "1")
    process = start_with_bystanders("HeapService")
    assert "is stuck in the kernel" in mprof("heap", "-p", process.pid, status=1).stderr
    assert is_free(process.pid) and tell(process, "serve 1") == "done"


def test_a_process_under_a_debugger_is_refused(start, runtime):
    process = start(runtime.mono, compile_program("HeapService"))
    seize = ("import ctypes, sys; ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0); "
             "print('ready', flush=True); input()")
    tracer = start("/usr/bin/python3", "-c", seize, process.pid)
    try:
        message = mprof("heap", "-p", process.pid, status=1).stderr
        assert f"process {tracer.pid} is tracing it" in message
        assert take_snapshot(process.pid, "--memory-only").figures["heap.memory"]
    finally:
        tracer.kill()  # or the process could not be waited for


def switches(pid):
    return [line for line in pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
            if "ctxt_switches" in line]


# What the profiler finds in its own mount namespace, for each way of being short of memory.
SHORTAGES = {
    "machine": ("echo 'MemAvailable: 30720 kB' > meminfo && mount --bind meminfo /proc/meminfo",
                "30.0 MB is free on this machine"),
    "cgroup2": ("cd /sys/fs/cgroup && echo 104857600 > memory.max && "
                "echo 94371840 > memory.current && printf 'anon 1\\ninactive_file 5242880\\n' > "
                "memory.stat", "15.0 MB is free under the limit of our control group"),
    "cgroup1": ("mkdir /sys/fs/cgroup/memory && cd /sys/fs/cgroup/memory && "
                "echo 104857600 > memory.limit_in_bytes && echo 94371840 > memory.usage_in_bytes",
                "10.0 MB is free under the limit of our control group"),
}


@pytest.mark.parametrize("shortage", SHORTAGES)
def test_too_little_memory_is_refused_before_any_pause(start, runtime, shortage):
    setup, expected = SHORTAGES[shortage]
    process = start(runtime.mono, compile_program("HeapService"))
    pathlib.Path("groups").write_text("4:memory:/app/web\n0::/app/web\n")
    await_condition(lambda: "State:\tS" in statuses(process.pid)[0])
    before = switches(process.pid)
    script = (f"mount -t tmpfs none /sys/fs/cgroup && ({setup}) && "
              'mount --bind groups /proc/$$/cgroup && exec "$@"')
    message = run("unshare", "--mount", "sh", "-c", script, "sh", MPROF, "heap", "-p", process.pid,
                  "-o", "heap.mprof", status=1).stderr
    assert expected in message and message.count("\n") == 1
    assert switches(process.pid) == before and not os.path.exists("heap.mprof")
