"""What differs most between kernels. One refusal by the verifier explains many other failures."""
import os

from harness import folded, mprof, weight


def test_the_kernel_accepts_the_programs_of_every_event():
    result = mprof("doctor", env=dict(os.environ, MPROF_DEBUG="1"))
    loaded = {line.split()[1] for line in result.stdout.splitlines() if "programs load" in line}
    assert loaded >= {"cpu", "wall", "alloc", "lock", "gc", "jit", "exception", "file", "path",
                      "coverage"}, result.stderr[-2000:]
    assert "libbpf" not in result.stderr  # which would go on without BTF that the kernel rejects


def test_the_kernels_own_frames_are_named():
    mprof("record", "-e", "cpu", "-F", 1999, "-o", "r.mprof", "--",
          "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000")
    assert weight(folded("r.mprof"), "do_syscall_64_[k]")
