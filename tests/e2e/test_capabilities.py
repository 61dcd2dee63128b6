"""The capabilities that docs/safety.md lists are enough for each command, and each is needed."""
import os
import pathlib
import shutil
import tempfile

import pytest

from harness import MPROF, compile_program, folded, mprof, run, weight
from users import OTHER_USER, TARGET_USER

INSPECT = {"sys_ptrace", "dac_read_search"}
TRACE = {"bpf", "perfmon"}
# For each command: its arguments, whether it loads BPF programs, and what only real work prints.
COMMANDS = {
    "record": ("-d 1 -o out.mprof", True, "Soak:"),
    "top": ("-d 1", True, "NullReferenceException"),
    "threads": ("", True, "Soak:Main"),
    "heap": ("-o out.mprof", False, "Soak.survivors"),
    "perf-map": ("-o out.map", False, "Soak:Main"),
}


def setting(name):
    path = pathlib.Path("/proc/sys/kernel", name)
    return int(path.read_text()) if path.exists() else 0


@pytest.fixture(scope="module")
def tracing():
    """What this kernel asks of one who traces."""
    has_links = "absent" not in next(line for line in mprof("doctor").stdout.splitlines()
                                     if "uprobe_multi" in line)
    return TRACE if has_links and setting("perf_event_paranoid") <= 2 else {"sys_admin"}


def as_user(user, capabilities=()):
    granted = "".join(f",+{name}" for name in capabilities)
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
            f"--inh-caps=-all{granted}", f"--ambient-caps=-all{granted}"]


@pytest.fixture
def target(runtime, start, monkeypatch):
    """An ordinary user's program, in a folder that everyone may use, with a copy of mprof-bpf."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        shutil.copy(MPROF, "mprof-bpf")
        shutil.copy(compile_program("Soak"), ".")
        program = start(*as_user(TARGET_USER), runtime.mono, "Soak.exe")
        yield program
        program.kill()
        program.wait()


def attempt(command, target, user, capabilities, status=0):
    return run(*as_user(user, capabilities), "./mprof-bpf", command, *COMMANDS[command][0].split(),
               "--pid", target.pid, status=status)


def needs(command, tracing):
    return tracing if COMMANDS[command][1] else set()


def assert_works(command, target, user, capabilities):
    output = attempt(command, target, user, capabilities).stdout
    if command in ("record", "heap"):
        output = run(*as_user(user), "./mprof-bpf", "report", "out.mprof", "-n", 100).stdout
    if command == "perf-map":
        output = pathlib.Path("out.map").read_text()
    assert COMMANDS[command][2] in output and "are missing" not in output
    if command == "record":
        assert weight(folded("out.mprof", "-e", "exception"), "Soak:Fail")


@pytest.mark.parametrize("command", COMMANDS)
def test_for_another_users_process(command, target, tracing):
    assert_works(command, target, OTHER_USER, INSPECT | needs(command, tracing))


@pytest.mark.parametrize("command", COMMANDS)
def test_for_ones_own_process(command, target, tracing):
    yama = {"sys_ptrace"} if setting("yama/ptrace_scope") else set()
    assert_works(command, target, TARGET_USER, yama | needs(command, tracing))


@pytest.mark.parametrize("command", COMMANDS)
def test_without_any_one_of_them_it_fails_in_a_line(command, target):
    needed = INSPECT | needs(command, TRACE)
    for missing in needed:
        result = attempt(command, target, OTHER_USER, needed - {missing}, status=1)
        assert result.stderr.count("\n") == 1 and "ermission" in result.stderr, missing
