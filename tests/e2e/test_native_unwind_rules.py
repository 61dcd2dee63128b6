"""Function bounds and unwind rules from .eh_frame, against readelf's reading of it."""
import bisect
import collections
import os
import re

import pytest

import runtimes
from harness import ROOT, run
from native import LIBC, build_library, functions, symbolize

LOADER = "/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
NONE, REGISTER, INDIRECT, PLT, SIGNAL, COMPILED, ROOT_FRAME, UNSUPPORTED = range(8)
REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
RBP, RSP = REGISTERS.index("rbp"), REGISTERS.index("rsp")
SAVED_AT_FP = 1
Rule = collections.namedtuple("Rule", "start end kind register offset fp extra")


class Table:
    def __init__(self, path):
        rows = [line.split()
                for line in run(ROOT / "build/tools/unwind_rules", path).stdout.splitlines()]
        self.functions = {(int(row[1]), int(row[2])) for row in rows if row[0] == "function"}
        self.rules = [Rule(*map(int, row[1:])) for row in rows if row[0] == "rule"]
        self.starts = [rule.start for rule in self.rules]

    def at(self, address):
        return self.rules[bisect.bisect_right(self.starts, address) - 1]

    def cfa_offset(self, address):
        rule = self.at(address)
        assert rule.kind in (REGISTER, PLT) and rule.register == RSP
        return rule.offset + (8 if rule.kind == PLT and address % 16 >= 11 else 0)


def readelf_frames(path):
    """Yields each function's bounds and its rows, as (address, {column: rule})."""
    text = run("readelf", "--debug-dump=frames-interp,no-follow-links", path).stdout
    common = {}
    for entry in text.split("Contents of the .debug_frame")[0].split("\n\n"):
        heading, *lines = re.sub(r"r\d+ \((\w+)\)", r"\1", entry).strip().splitlines() or [""]
        rows = [(int(line.split()[0], 16), dict(zip(lines[0].split(), line.split())))
                for line in lines[1:]]
        if " CIE " in heading:
            common[heading.split()[0]] = rows[0][1] if rows else {}
        elif found := re.search(r"cie=(\w+) pc=(\w+)\.\.(\w+)", heading):
            start, end = int(found[2], 16), int(found[3], 16)
            if start < end:
                yield (start, end), rows or [(start, common[found[1]])]


def saved(column):
    return int(column[1:]) if column.startswith("c") else 0


def check_row(rule, row):
    if row["ra"] == "u":
        assert rule.kind == ROOT_FRAME
    elif row["CFA"] == "exp":
        assert rule.kind in (INDIRECT, PLT, SIGNAL, REGISTER)
    elif row["ra"] != "c-8" or row.get("rbp", "u") in REGISTERS:
        assert rule.kind == UNSUPPORTED
    else:
        assert (rule.kind, f"{REGISTERS[rule.register]}{rule.offset:+}") == (REGISTER, row["CFA"])
        assert rule.extra == saved(row.get("rbx", "u"))
        assert row.get("rbp") == "exp" or rule.fp == saved(row.get("rbp", "u"))


def check_against_readelf(path):
    table, frames = Table(path), dict(readelf_frames(path))
    assert frames and table.functions == set(frames)
    for (_, end), rows in frames.items():
        for (start, row), stop in zip(rows, [address for address, _ in rows[1:]] + [end]):
            if start < stop:
                check_row(table.at(start), row)
                check_row(table.at(stop - 1), row)
        assert table.at(end - 1).end == end
    return table


def entry_point(path):
    return int(re.search(r"Entry point address: +(\w+)", run("readelf", "-h", path).stdout)[1], 16)


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14, runtimes.V4_8)
def test_runtime_rules_equal_readelf_and_start_is_the_root(runtime):
    table = check_against_readelf(runtime.mono)
    assert not [rule for rule in table.rules if rule.kind == UNSUPPORTED]
    start = entry_point(runtime.mono)
    assert table.at(start).kind == table.at(start + 30).kind == ROOT_FRAME


def test_libc_rules_equal_readelf_and_have_one_signal_stub():
    table = check_against_readelf(LIBC)
    assert [rule.kind for rule in table.rules].count(SIGNAL) == 1


def test_dynamic_linker_rules_equal_readelf_and_start_is_the_root():
    table = check_against_readelf(LOADER)
    assert table.at(entry_point(LOADER) + 8).kind == ROOT_FRAME


def test_realigning_function_keeps_its_cfa_in_a_slot():
    table = check_against_readelf(build_library("lib.so"))
    body = functions("lib.so")["realigning"]
    middle, last = table.at(body[len(body) // 2]), table.at(body[-1])
    assert (middle.kind, middle.register, middle.fp) == (INDIRECT, RBP, SAVED_AT_FP)
    assert (last.kind, last.register, last.offset, last.fp) == (REGISTER, RSP, 8, 0)


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-Wl,-z,ibtplt"])
def test_plt_rules_follow_the_push_in_each_stub(flags):
    table = Table(build_library("lib.so", flags))
    code = run("objdump", "-d", "-j.plt", "--no-show-raw-insn", "lib.so").stdout
    pushes = [int(address, 16) for address in re.findall(r"(\w+):\s+push +\$", code)]
    assert pushes
    for push in pushes:
        assert (table.cfa_offset(push), table.cfa_offset(push + 5)) == (8, 16)


def check_exit_stub(original, stripped):
    """It saves registers on one path only, and ends with the `ret` that the other path takes."""
    code = run("objdump", "--disassemble=__do_global_dtors_aux", "--no-show-raw-insn", original)
    steps = [(int(address, 16), text)
             for address, text in re.findall(r"^ +(\w+):\t(.*)", code.stdout, re.M)
             if not re.search("nop|xchg", text)]
    table, depth = Table(stripped), 8
    for address, text in steps:
        assert table.cfa_offset(address) == depth
        assert table.at(address).fp == (-16 if depth > 8 else 0)
        depth += 8 * (text.startswith("push") - text.startswith("pop"))
    names = symbolize([address for address, _ in steps], "names", stripped)
    assert set(names) == {f"{os.path.basename(stripped)}+{steps[0][0]:#x}"}


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld"])
def test_a_librarys_exit_stub_has_rules_and_a_name_though_no_cfi(flags):
    run("strip", "-o", "stripped.so", build_library("lib.so", flags))
    check_exit_stub("lib.so", "stripped.so")


@runtimes.on(runtimes.V6_12_90, runtimes.V5_14, runtimes.V4_8)
def test_the_exit_stubs_of_other_toolchains_have_them_too(runtime):
    check_exit_stub(runtime.original, runtime.mono)
