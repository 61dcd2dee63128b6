import os
import subprocess

import pytest

import runtimes


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """MPROF_TEST_SHARE=2/3 runs every third test, from the second on."""
    share, shares = map(int, os.environ.get("MPROF_TEST_SHARE", "1/1").split("/"))
    items[:] = items[share - 1::shares]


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
