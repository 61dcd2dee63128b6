"""What symres/ reads from freshly compiled AOT images, against their symbols and against Mono."""
import collections
import pathlib
import re
import struct
import subprocess

import pytest

import runtimes
from aot_images import (BLOCK_STUB, METHOD, NAMED_STUB, PLT, RUN_IMAGES, UNBOX,
                        compile_application, image_of, list_code)
from harness import ROOT, run

on_all = runtimes.on(*runtimes.ALL)
in_both_modes = pytest.mark.parametrize("mode", ["normal", "full"])
Symbol = collections.namedtuple("Symbol", "size name")


def symbols(image):
    """The image's functions by address. The compiler writes them apart from the tables we read."""
    rows = (line.split() for line in run("readelf", "-sW", image).stdout.splitlines())
    return {int(row[1], 16): Symbol(int(row[2], 0), row[7]) for row in rows
            if len(row) == 8 and row[3] == "FUNC" and row[2] != "0"
            and not re.fullmatch(r"mono_aot_\w+_plt", row[7])}


def flatten(name):
    """A method's name as the AOT compiler puts it into a symbol."""
    return re.sub(r"\W", "_", re.sub(r" \(\)|[()>]", "", name).replace(", ", "_"))


def agrees(name, symbol):
    """Whether they are equal, but for what the name leaves out and a number that ends a symbol."""
    known = [flatten(part) for part in re.split(r" \(\.{3}\)|\.{3}", name)]
    if len(known) == 1:
        return re.sub(r"^_\d+$", "", symbol.removeprefix(known[0])) == ""
    return re.fullmatch(".*".join(known) + r"(_\d+)?", symbol)


def list_application(application):
    return list_code(image_of(application.program), application.program, application.mscorlib)


def check_against_symbols(image, listed):
    expected = symbols(image)
    blocks = {code.start for code in listed if code.kind == BLOCK_STUB}
    assert {code.start: code.end - code.start for code in listed
            if code.kind in (METHOD, PLT, NAMED_STUB)} == \
        {start: symbol.size for start, symbol in expected.items() if start not in blocks}
    for code in listed:
        if code.kind == METHOD:
            assert agrees(code.name, expected[code.start].name), code
        elif code.kind == PLT:
            target = code.name.removeprefix("[trampoline plt] ")
            symbol = re.sub(r"^plt_(_icall_native_|_jit_icall_(native_)?)?", "",
                            expected[code.start].name)
            assert "fetch" in symbol if target == "rgctx fetch" else agrees(target, symbol), code


def read_code(image):
    """A function that gives the bytes at an address of .text."""
    fields = re.search(r"\.text +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", image).stdout)
    data, shift = image.read_bytes(), int(fields[2], 16) - int(fields[1], 16)
    return lambda address, size: data[address + shift:address + shift + size]


def address_of_frameless_epilog(code):
    """Where the bytecode, after the mark for the epilog, says that the frame is gone."""
    ops, address = iter(code.ops), None
    for op in ops:
        if op == 0x1c:
            address, step = code.end - code.epilog, 0
        elif op >> 6 == 1:
            step = op & 0x3f
        elif op in (2, 3, 4):
            step = int.from_bytes(bytes(next(ops) for _ in range(1 << op - 2)), "little")
        else:
            step, operands = 0, []
            for _ in range({0x0a: 0, 0x0b: 0, 0x0c: 2}.get(op, 1)):
                operands.append(next(byte for byte in ops if byte < 0x80))
            if address and op == 0x0c and operands == [7, 8]:
                return address
        address = address and address + step
    return None


@on_all
@in_both_modes
def test_application_has_the_bounds_and_names_of_its_symbols(runtime, mode):
    application = compile_application(runtime, mode)
    listed = list_application(application)
    check_against_symbols(image_of(application.program), listed)
    assert not [code for code in listed if code.kind == METHOD and "..." in code.name]
    names = " ".join(code.name for code in listed)
    assert "Early.Box`1<T_REF>:Work (T_REF,System.Collections.Generic.List`1<T_REF[]>)" in names
    assert mode == "normal" or "Early.Box`1<T_GSHAREDVT>:Mix<U_GSHAREDVT> (" in names


@on_all
def test_full_mscorlib_has_the_bounds_and_names_of_its_symbols(runtime):
    mscorlib = compile_application(runtime, "full").mscorlib
    listed = list_code(image_of(mscorlib), mscorlib)
    check_against_symbols(image_of(mscorlib), listed)
    partial = [code.name for code in listed if code.kind == METHOD and "..." in code.name]
    assert all(re.search(r":(__icall_wrapper_\w+ |runtime_invoke_)", name) for name in partial)
    assert all(code.name.startswith("[trampoline ") for code in listed if code.kind != METHOD)
    assert all(code.ops for code in listed if code.name.startswith("[trampoline generic"))


@on_all
def test_rules_and_stubs_match_the_instructions(runtime):
    mscorlib = compile_application(runtime, "full").mscorlib
    listed, at = list_code(image_of(mscorlib), mscorlib), read_code(image_of(mscorlib))
    by_start = {code.start: code for code in listed}
    assert {code.kind for code in listed} == {METHOD, PLT, UNBOX, BLOCK_STUB, NAMED_STUB}
    for code in listed:
        if code.kind == METHOD:
            assert at(address_of_frameless_epilog(code), 1) == b"\xc3", code
        elif code.kind == UNBOX:
            assert at(code.start, 5) == bytes.fromhex("4883c710e9")
            target = by_start[code.end + struct.unpack("<i", at(code.end - 4, 4))[0]]
            assert code.name == f"[trampoline unbox] {target.name}"
        elif code.name == "[trampoline specific]":
            assert at(code.start, 3) == bytes.fromhex("41ff15")


@on_all
def test_names_are_spelled_as_in_the_jit_map(runtime):
    application = compile_application(runtime, "full")
    with subprocess.Popen([runtime.mono, "--jitmap", "-O=-aot,-inline", application.program, "0"],
                          stdout=subprocess.DEVNULL) as process:
        assert process.wait() == 0
    path = pathlib.Path(f"/tmp/perf-{process.pid}.map")
    compiled = {line.split(" ", 2)[2] for line in path.read_text().splitlines()}
    path.unlink()

    listed = list_application(application) + \
        list_code(image_of(application.mscorlib), application.mscorlib)
    ours = {code.name for code in listed if code.kind == METHOD}
    flattened = {flatten(name) for name in ours}
    in_both = {name for name in compiled if flatten(name) in flattened}
    assert in_both - ours == set()
    assert len(in_both) > 0.8 * sum(":" in name for name in compiled)
    kinds = {name.split(")")[0] for name in in_both if name.startswith("(wrapper ")}
    assert kinds >= {f"(wrapper {kind}" for kind in [
        "delegate-invoke", "managed-to-managed", "managed-to-native", "native-to-managed",
        "stelemref", "synchronized"]}


@on_all
def test_instantiations_lead_to_their_definitions(runtime):
    application = compile_application(runtime, "full")
    listed = [code for code in list_application(application) +
              list_code(image_of(application.mscorlib), application.mscorlib)
              if code.kind == METHOD and not code.name.startswith("(wrapper")]
    assert {code.assembly for code in listed} == {"AheadOfTime", "mscorlib"}
    rows = collections.defaultdict(set)
    for code in listed:
        class_name, _, method = code.name.partition(":")
        rows[code.assembly, code.token].add((class_name.split("<")[0], re.split("[< ]", method)[0]))
    assert [names for names in rows.values() if len(names) > 1] == []


@runtimes.on(*RUN_IMAGES)
@in_both_modes
def test_il_offsets_equal_those_of_monos_stack_traces(runtime, mode):
    application = compile_application(runtime, mode)
    output = run(*application.command, 0, env=application.environment).stdout
    frames = [[int(word) for word in line.split()] for line in output.splitlines()]
    assert len(frames) == 3
    listed = list_application(application)
    for token, native_offset, il_offset in frames:
        code = next(code for code in listed
                    if (code.assembly, code.token) == ("AheadOfTime", token))
        steps = [[int(word) for word in step.split(":")] for step in code.il_offsets.split()]
        assert [il for native, il in steps if native <= native_offset][-1:] == [il_offset]


@on_all
def test_stripping_loses_only_the_names_of_numbered_icalls(runtime):
    application = compile_application(runtime, "full")
    run("strip", "-o", "stripped.so", image_of(application.program))
    stripped = list_code("stripped.so", application.program, application.mscorlib)
    expected = symbols(image_of(application.program))
    for before, after in zip(list_application(application), stripped, strict=True):
        if runtime.version >= (6, 0) and after.name == "[trampoline plt]":
            assert expected[before.start].name.startswith("plt__jit_icall_")
        else:
            assert before == after


def test_code_is_found_but_not_named_without_its_assembly(runtime):
    application = compile_application(runtime, "normal")
    listed = list_code(image_of(application.program), application.mscorlib)
    for named, code in zip(list_application(application), listed, strict=True):
        assert (code.start, code.end, code.ops) == (named.start, named.end, named.ops)
        if code.kind == METHOD and named.assembly == "AheadOfTime":
            assert code.name == ""


@pytest.mark.parametrize("offset, value, message", [
    (0, 173, "has AOT format 173, not that of Mono 4.8, 5.14, 6.8 or 6.12"),
    (324, 1 << 30, "is a damaged AOT image"),
])
def test_image_that_cannot_be_read_is_refused(runtime, offset, value, message):
    image = image_of(compile_application(runtime, "normal").program)
    section = re.search(r"\.data +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", image).stdout)
    info = re.search(r"(\w+) D mono_aot_file_info", run("nm", "-D", image).stdout)
    data = bytearray(image.read_bytes())
    struct.pack_into("<I", data, int(info[1], 16) - int(section[1], 16) + int(section[2], 16) +
                     offset, value)
    pathlib.Path("changed.so").write_bytes(data)
    assert message in run(ROOT / "build/tools/aot_list", "changed.so", status=1).stderr
