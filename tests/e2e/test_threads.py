"""`mprof-bpf threads`, against programs that block in known ways."""
import json
import os
import pathlib
import signal
import subprocess
import time

import pytest

import embedding
import runtimes
from harness import MPROF, ROOT, compile_program, mprof, probed_addresses, run, wait_until

DEADLOCK = 3
SLEEPER = "sleeper with a name longer than the kernel keeps: \u00e9\u4e16"


class Dump:
    def __init__(self, pid, status=0):
        result = mprof("threads", "-p", pid, "--format", "json", status=status)
        self.data = json.loads(result.stdout)
        self.threads = {thread["tid"]: thread for thread in self.data["threads"]}
        self.named = {thread["name"]: thread for thread in self.data["threads"]}

    def frames(self, thread):
        return [frame["name"] for frame in self.data["groups"][thread["group"]]["stack"]]

    def is_whole(self, thread):
        return not self.frames(thread)[-1].startswith("[")

    def cycles(self):
        return [[self.threads[tid]["name"] for tid in cycle] for cycle in self.data["deadlocks"]]


def task_file(pid, name):
    return {int(task.name): (task / name).read_text()
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()}


def cpu_time(pid, tid):
    return int(task_file(pid, "schedstat")[tid].split()[0])


def await_states(pid, letters, running=0):
    """Returns once all threads but `running` have been in these states for a few looks."""
    calm = 0
    for _ in range(2000):
        states = [stat.rsplit(") ", 1)[1][0] for stat in task_file(pid, "stat").values()]
        calm = calm + 1 if sum(state not in letters for state in states) <= running else 0
        if calm == 8:
            return
        time.sleep(0.01)
    pytest.fail(f"the threads never settled: {states}")


@pytest.fixture
def hang(start):
    """Starts a mode of Hangs.cs. `announced` has each thread's own tid and managed id."""
    def start_hang(*mode, host=runtimes.SGEN, prefix=(), settle=True, **options):
        process = start(*prefix, *embedding.command(host), compile_program("Hangs"), *mode,
                        ready=None, **options)
        process.announced = {}
        for line in process.stdout:
            if line == "ready\n":
                break
            if line.startswith("thread "):
                _, tid, managed_id, name = line.rstrip("\n").split(" ", 3)
                process.announced[name] = (int(tid), int(managed_id))
        if settle:
            await_states(process.pid, "S")
        return process
    return start_hang


@embedding.on(*runtimes.ALL, embedding.BOEHM_LIBRARY)
def test_each_thread_has_its_name_reason_blocker_and_whole_stack(hang, host):
    process = hang("reasons", host=host)
    dump = Dump(process.pid)
    assert set(dump.threads) == set(task_file(process.pid, "comm"))
    assert all(dump.is_whole(thread) for thread in dump.threads.values())
    expected = {
        SLEEPER: ("sleep", None), "forever": ("sleep", None), "pulse": ("Monitor.Wait", None),
        "event": ("wait handle", None), "mutex": ("wait handle", "main"),
        "join": ("Thread.Join", SLEEPER), "semaphore": ("SemaphoreSlim", None),
        "reader": ("ReaderWriterLockSlim", None), "task": ("task", None),
        "native": ("native mutex", "main"), "accept": ("network I/O", None),
    }
    for name, (reason, blocker) in expected.items():
        thread = dump.named[name]
        assert (thread["tid"], thread["managed_id"]) == process.announced[name]
        assert (thread["state"], thread["wait"]["reason"]) == ("blocked", reason), name
        assert not thread["pool"] and not thread["wait"]["idle"]
        right = dump.named[blocker]["tid"] if blocker else None
        assert thread["wait"]["thread"] in ((right, None) if host is runtimes.V4_8 else (right,))
    assert [lock["class"] for lock in dump.named[SLEEPER]["holds"]] == ["Trophy"]
    assert dump.named["main"]["wait"]["reason"] == "console input"
    pool = [thread for thread in dump.threads.values() if thread["pool"]]
    assert pool and all(thread["wait"]["idle"] for thread in pool)
    if host is not runtimes.V4_8:
        assert dump.named["pulse"]["wait"]["lock"]["class"] == "Mailbox"


@runtimes.on(*runtimes.ALL)
def test_thread_layout_equals_the_debug_information(hang, runtime):
    process = hang("crowd", 2, host=runtime)
    layout, *threads = run(ROOT / "build/tools/thread_list", process.pid).stdout.splitlines()
    name = ["name.chars", "name.length"] if runtime.version >= (6, 0) else ["name", "name_len"]
    fields = [("MonoInternalThread", field) for field in
              name + ["tid", "thread_info", "threadpool_thread", "managed_id"]]
    fields += [("MonoThreadInfo", field) for field in
               ["node.key", "small_id", "stack_start_limit", "stack_end"]]
    questions = [f'-ex=printf "%d ", &(({kind} *)0)->{field}' for kind, field in fields]
    answers = run("gdb", "-batch", "-iex=set auto-load off", *questions, runtime.original).stdout
    assert layout.split() == answers.split()

    calls = task_file(process.pid, "syscall")
    rows = [[int(word) for word in line.split()] for line in threads]
    assert len({small_id for _, small_id, _, _ in rows}) == len(rows) >= 4
    for tid, _, low, high in rows:
        assert low <= int(calls[tid].split()[-2], 16) < high


@pytest.mark.parametrize("size", [2, 5])
@embedding.on(*embedding.MAIN_HOSTS, runtimes.V4_8)
def test_a_cycle_is_reported_in_order_with_its_locks(hang, host, size):
    dump = Dump(hang("cycle", size, host=host).pid, DEADLOCK)
    [cycle] = dump.cycles()
    first = cycle.index("philosopher 0")
    assert cycle[first:] + cycle[:first] == [f"philosopher {i}" for i in range(size)]
    for name, following in zip(cycle, cycle[1:] + cycle[:1]):
        thread = dump.named[name]
        assert thread["wait"]["lock"]["class"] == "Fork"
        assert [thread["wait"]["lock"]] == dump.named[following]["holds"]
        assert any(frame.startswith("Hangs:Dine") for frame in dump.frames(thread))
    assert dump.named["bystander"]["wait"]["thread"] == dump.named["philosopher 0"]["tid"]


@embedding.on(*embedding.MAIN_HOSTS)
def test_a_cycle_through_a_join_is_a_deadlock(hang, host):
    assert [sorted(cycle) for cycle in Dump(hang("join-cycle", host=host).pid, DEADLOCK).cycles()] \
        == [["child", "parent"]]


@embedding.on(*embedding.MAIN_HOSTS)
def test_a_cycle_with_a_timeout_is_no_deadlock(hang, host):
    dump = Dump(hang("timed-cycle", 3, host=host).pid)
    assert [dump.named[f"philosopher {i}"]["wait"]["timed"] for i in range(3)] == \
        [False, False, True]


@pytest.mark.parametrize("mode, size", [("cycle 3", 3), ("join-cycle", 2), ("mixed-cycle 50", 3)])
@embedding.on(*embedding.MAIN_HOSTS)
def test_a_deadlock_is_found_amid_constant_collections(hang, host, mode, size):
    process = hang(*mode.split(), host=host)
    print("collect", file=process.stdin, flush=True)
    assert process.stdout.readline() == "collecting\n"
    for _ in range(5):
        assert len(Dump(process.pid, DEADLOCK).cycles()[0]) == size


@pytest.mark.parametrize("host, dumps", [(runtimes.SGEN, 200), (runtimes.V5_14, 20),
                                         (embedding.BOEHM_LIBRARY, 20)],
                         ids=lambda value: getattr(value, "name", value))
def test_heavy_contention_raises_no_alarm(hang, host, dumps):
    process = hang("busy", host=host, settle=False, preexec_fn=lambda: os.nice(10))
    blocked = broken = 0
    for _ in range(dumps):
        dump = Dump(process.pid)
        workers = [thread for thread in dump.threads.values() if thread["name"] == "worker"]
        assert len(workers) == 6
        blocked += any(thread["wait"] and thread["wait"]["thread"] for thread in workers)
        broken += sum(not dump.is_whole(thread) for thread in workers)
    assert blocked > dumps / 10, "the program was not contending"
    assert broken <= 1 + dumps * 6 / 200


@pytest.mark.parametrize("depth", [3, 1500])
@embedding.on(*embedding.MAIN_HOSTS)
def test_a_running_thread_has_its_whole_stack(hang, host, depth):
    process = hang("spin", depth, host=host, settle=False)
    tid, _ = process.announced["spinner"]
    wait_until(lambda: cpu_time(process.pid, tid) > 100e6, "it spins")
    dump = Dump(process.pid)
    spinner = dump.named["spinner"]
    assert spinner["state"] in ("running", "runnable") and spinner["wait"] is None
    assert dump.frames(spinner).count("Hangs:Descend (int)") == depth + 1
    assert dump.is_whole(spinner)
    assert 100e6 < spinner["cpu_ns"] <= cpu_time(process.pid, tid)


@embedding.on(*embedding.MAIN_HOSTS)
def test_a_stopped_process_is_read_and_stays_stopped(hang, host):
    process = hang("cycle", 2, host=host)
    process.send_signal(signal.SIGSTOP)
    await_states(process.pid, "T")
    dump = Dump(process.pid, DEADLOCK)
    assert {thread["state"] for thread in dump.threads.values()} == {"stopped"}
    assert all(dump.is_whole(thread) for thread in dump.threads.values())
    await_states(process.pid, "T")


def test_no_sleeping_thread_is_woken(hang):
    process = hang("cycle", 2)
    before = task_file(process.pid, "schedstat")
    Dump(process.pid, DEADLOCK)
    assert task_file(process.pid, "schedstat") == before


def test_no_probe_is_planted(hang, start):
    process = hang("crowd", 500)
    # Its output overfills the pipe, which holds it before it has cleaned anything up.
    dumper = start(MPROF, "threads", "-p", process.pid, "--format", "json", ready="deadlocks")
    assert probed_addresses(process.pid) == [] and dumper.poll() is None


@embedding.on(*embedding.MAIN_HOSTS)
def test_a_starved_pool_is_one_group_with_a_count(hang, host):
    process = hang("starve", 10, host=host)
    text = mprof("threads", "-p", process.pid).stdout
    assert "\n10 threads: task\n" in text and "and 2 more" in text
    assert text.count("Hangs:HandleRequest") == 1
    assert mprof("threads", "-p", process.pid, "--all").stdout.count(", pool, ") >= 10


def test_a_thousand_threads_are_all_named(hang):
    process = hang("crowd", 1000)
    dump = Dump(process.pid)
    assert {name: dump.named[name]["tid"] for name in process.announced} == \
        {name: tid for name, (tid, _) in process.announced.items()}
    assert len({dump.named[name]["group"] for name in process.announced}) == 1


def test_text_leads_with_the_deadlock(hang):
    process = hang("cycle", 2)
    lines = mprof("threads", "-p", process.pid, status=DEADLOCK).stdout.splitlines()
    assert lines[0].startswith(f"Hangs, pid {process.pid}, Mono 6.8")
    assert lines[0].endswith("1 deadlock") and lines[2] == "DEADLOCK of 2 threads"
    assert lines[4].startswith("    waits to lock Fork 0x") and 'held by "philosopher' in lines[4]


def test_names_cannot_control_the_terminal(hang):
    process = hang("reasons")
    assert "\x1b" not in mprof("threads", "-p", process.pid).stdout
    assert '\x1b[31m"evil"\n' in Dump(process.pid).named


def test_a_target_in_its_own_pid_namespace(hang):
    outer = hang("reasons", prefix=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
    pid = int(task_file(outer.pid, "children")[outer.pid])
    await_states(pid, "S")
    dump = Dump(pid)
    assert set(dump.threads) == set(task_file(pid, "comm"))
    assert dump.named["native"]["wait"]["thread"] == pid


def test_what_is_not_mono_is_refused():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        result = mprof("threads", "-p", other.pid, status=1)
    assert "Mono" in result.stderr and result.stderr.count("\n") == 1 and not result.stdout
    mprof("threads", status=2)
    mprof("threads", "-p", 1, "--format", "xml", status=2)
