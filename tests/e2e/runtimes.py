"""The Mono runtimes that the tests run on. scripts/install-runtimes provides them."""
import dataclasses
import os
import pathlib

import pytest

HOME = pathlib.Path(os.environ.get("MPROF_RUNTIMES", "/var/cache/mprof-bpf/runtimes"))


@dataclasses.dataclass(frozen=True)
class Runtime:
    name: str
    version: tuple
    collector: str
    mono: pathlib.Path  # stripped, and with no way to find a debug file
    original: pathlib.Path  # the same code, whose debug information gdb can find
    prefix: pathlib.Path

    def require(self):
        if not self.mono.exists():
            pytest.skip(f"Mono {self.name} is not installed: it needs micromamba and "
                        "scripts/install-runtimes")
        return self


def debian(name, collector):
    return Runtime(name, (6, 8), collector, HOME / f"debian/bin/stripped-{collector}",
                   pathlib.Path(f"/usr/bin/mono-{collector}"), pathlib.Path("/usr"))


def conda(name, version):
    prefix = HOME / name
    return Runtime(name, version, "sgen", prefix / "bin/stripped-sgen", prefix / "bin/mono-sgen",
                   prefix)


SGEN = debian("6.8", "sgen")
BOEHM = debian("6.8-boehm", "boehm")
V6_12 = conda("6.12.0.199", (6, 12))
V6_12_90 = conda("6.12.0.90", (6, 12))
V5_14 = conda("5.14", (5, 14))
V4_8 = conda("4.8", (4, 8))
# A modern bdwgc, as in Unity, rather than the libgc that Mono used to bundle.
BDWGC = Runtime("6.12-bdwgc", (6, 12), "boehm", V6_12.prefix / "bin/stripped-boehm",
                V6_12.prefix / "bin/mono-boehm", V6_12.prefix)

WITH_EVENTS = [SGEN, BOEHM, V6_12, V6_12_90, V5_14]
ALL = WITH_EVENTS + [V4_8]


def on(*runtimes):
    """Runs a test once for each runtime, given as its `runtime` fixture."""
    return pytest.mark.parametrize("runtime", runtimes, ids=lambda r: r.name, indirect=True)
