"""Builds native test libraries, and asks tests/tools/symbolize and binutils about them."""
from harness import PROGRAMS, ROOT, run

SYMBOLIZE = ROOT / "build/tools/symbolize"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


def build_library(output, *flags, compiler="g++"):
    run(compiler, "-std=c++23", "-O2", "-shared", "-fPIC", *flags, "-o", output,
        PROGRAMS / "native_library.cc")
    return output


def functions(path, *flags):
    """Each sized function symbol's range of addresses, by its demangled name."""
    rows = (line.split(" ", 3) for line in run("nm", "-SC", *flags, path).stdout.splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in ("t", "T", "W", "i")}


def hex_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def symbolize(addresses, *arguments, **options):
    return run(SYMBOLIZE, *arguments, input=hex_lines(addresses), **options).stdout.splitlines()


def ask(tool, address):
    """One answer from a `symbolize` that is still running."""
    print(f"{address:x}", file=tool.stdin, flush=True)
    return tool.stdout.readline().rstrip("\n")


def start_symbolize(start, *arguments, prefix=()):
    """Starts `symbolize`, and waits until it has opened its target."""
    tool = start(*prefix, SYMBOLIZE, *arguments, ready=None)
    assert ask(tool, 0) == "?"
    return tool
