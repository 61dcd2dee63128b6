"""How long each format takes, on small and very large recordings."""
import os
import re
import subprocess

import runtimes
from harness import MPROF, ROOT, compile_program, run
from measure import heading, row, seconds

FORMATS = ["text", "folded", "json", "xml", "html", "pprof", "speedscope", "trace"]
SIZES = {1000: 200, 1000000: 50000, 10000000: 100000}  # samples, and distinct stacks


def formats(_):
    heading("Reports", "format", *(f"{samples:,} samples" for samples in SIZES))
    for samples, stacks in SIZES.items():
        with open(f"{samples}.mprof", "wb") as recording:
            subprocess.run([ROOT / "build/tools/large_recording", str(samples), str(stacks)],
                           stdout=recording, check=True)
    for name in FORMATS:
        times = [seconds(MPROF, "report", f"{samples}.mprof", "--format", name, "-o", "/dev/null")
                 for samples in SIZES]
        row(name, *(f"{taken:.2f} s" for taken in times))


def perf_script(_):
    spinner = f"{runtimes.SGEN.mono} --jitmap {compile_program('Lifetime')} 12 12000"
    result = run("perf", "record", "-N", "-g", "-e", "cpu-clock", "-F", 50000, "-o", "perf.data",
                 "--", "sh", "-c", f"{spinner} & {spinner}; wait")
    samples = int(re.search(r"\((\d+) samples\)", result.stderr)[1])
    heading("The peer's reader", "command", "samples", "for each million")
    row("`perf script`", f"{samples:,}", f"{seconds('perf', 'script') * 1e6 / samples:.1f} s")
    os.unlink("perf.data")
