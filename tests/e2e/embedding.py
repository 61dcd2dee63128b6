"""A native host that loads one of the runtime's libraries with dlopen."""
import pathlib

import pytest

import runtimes
from harness import PROGRAMS, ROOT, run

BOEHM_LIBRARY = pathlib.Path("/usr/lib/libmonoboehm-2.0.so.1")


def host_command(library):
    """The words that run an assembly in `library`, as a `mono` would."""
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    source, host = PROGRAMS / "dlopen_host.c", ROOT / "build/programs/dlopen_host"
    if not host.exists() or host.stat().st_mtime < source.stat().st_mtime:
        host.parent.mkdir(parents=True, exist_ok=True)
        run("cc", "-O2", "-s", "-o", host, source)
    return [host, library, library.parents[1]]


def command(host):
    return host_command(host) if isinstance(host, pathlib.Path) else [host.require().mono]


def on(*hosts):
    """Runs a test once for each runtime or library, given as its `host` argument."""
    return pytest.mark.parametrize("host", hosts, ids=lambda host: host.name)


MAIN_HOSTS = [runtimes.SGEN, runtimes.V6_12, runtimes.V5_14, BOEHM_LIBRARY]
