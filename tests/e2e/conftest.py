import itertools
import os
import subprocess

import pytest

import runtimes


def claim(folder, number):
    try:
        os.mkdir(f"{folder}/{number}")
    except FileExistsError:
        return False
    return True


def pytest_runtestloop(session):
    """Runs that name one empty folder in MPROF_TEST_CLAIMS share the tests out as they go."""
    folder = os.environ.get("MPROF_TEST_CLAIMS")
    if not folder:
        return None
    claimed = (item for number, item in enumerate(session.items) if claim(folder, number))
    for item, following in itertools.pairwise(itertools.chain(claimed, [None])):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    return True


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, as root itself rather than through sudo."""
    monkeypatch.chdir(tmp_path)
    for name in ("SUDO_UID", "SUDO_GID", "DEBUGINFOD_URLS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def runtime(request):
    """Debian's stripped SGen runtime, unless the test is marked with `runtimes.on`."""
    return getattr(request, "param", runtimes.SGEN).require()


@pytest.fixture
def start():
    """Starts a program with piped input and output, waits for its `ready` line, ends it later."""
    started = []

    def start_program(*command, ready="ready", **options):
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True, **options)
        started.append(process)
        if ready:
            assert any(ready in line for line in process.stdout), f"{command} never got ready"
        return process

    yield start_program
    for process in started:
        process.kill()
        process.wait()
