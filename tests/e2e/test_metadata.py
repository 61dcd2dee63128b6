"""Names and lines read from assemblies, against what Mono and monodis make of the same files."""
import pathlib
import re
import shutil
import struct

import pytest

import runtimes
from harness import PROGRAMS, ROOT, compile_program, run

SOURCE = PROGRAMS / "MetadataShapes.cs"
FRAMEWORK = pathlib.Path("/usr/lib/mono/4.5")
ROSLYN = runtimes.V6_12.prefix / "lib/mono/4.5"
METHOD_DEF = 0x06000000
METHOD_SPEC = 0x2b000000
BUILDS = {
    "mdb": ["-debug"],
    "portable": ["-debug:portable"],
    "optimized": ["-debug:portable", "-optimize"],
    "embedded": ["-debug:embedded"],
}


def columns(result):
    return [line.split("\t") for line in result.stdout.splitlines()]


def ours(assembly, view, **options):
    return columns(run(ROOT / "build/tools/assembly_dump", assembly, view, **options))


def monos(assembly, view, runtime=runtimes.SGEN):
    oracle = compile_program("MetadataOracle")
    return columns(run(runtime.require().original, "--debug", oracle, view, assembly))


def our_names(assembly):
    return [row[:2] for row in ours(assembly, "methods")]


def with_our_lines(assembly, rows):
    queries = [query for query, _ in rows]
    places = ours(assembly, "lines", input="\n".join(queries))
    return [[query, place] for query, (place,) in zip(queries, places)]


def compile_shapes(kind, output, *flags):
    compiler = ["mcs"]
    if kind != "mdb":
        compiler = [runtimes.V6_12.require().original, ROSLYN / "csc.exe"]
    run(*compiler, "-unsafe", *BUILDS[kind], *flags, f"-out:{output}", SOURCE)
    return output


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Gives MetadataShapes.exe with one kind of symbols, compiled once."""
    built = {}

    def build(kind):
        if kind not in built:
            built[kind] = compile_shapes(kind, tmp_path_factory.mktemp(kind) / "Shapes.exe")
        return built[kind]

    return build


def monodis_methods(assembly):
    """The innermost class and the name of each method, in token order."""
    listing = run("monodis", "--method", assembly).stdout
    pattern = r"^#+ (.*)$|^\d+: .*? ('[^']*'|[^\s<']+)(?:<[^<>]*>)? \([^()]*\)  \(param"
    methods = []
    for heading, name in re.findall(pattern, listing, re.MULTILINE):
        if heading:
            owner = heading.lstrip(".")
        else:
            methods.append((owner, name.strip("'")))
    return methods


@pytest.mark.parametrize("kind", ["mdb", "portable"])
def test_methods_are_those_that_monodis_lists(shapes, kind):
    expected = monodis_methods(shapes(kind))
    names = [name for _, name in our_names(shapes(kind))]
    assert len(names) == len(expected) > 20
    for name, (owner, method) in zip(names, expected):
        assert re.match(rf"(.*/)?{re.escape(owner)}:{re.escape(method)}(<.*>)? \(", name)


@pytest.mark.parametrize("kind", ["mdb", "portable"])
def test_every_kind_of_member_is_spelled_as_mono_does(shapes, kind):
    assembly = shapes(kind)
    assert our_names(assembly) == monos(assembly, "methods")
    assert ours(assembly, "identity") == monos(assembly, "identity")


@pytest.mark.parametrize("file", ["mcs.exe", "System.Core.dll"])
def test_call_targets_are_spelled_as_mono_does(file):
    # A generic method is called through a MethodSpec. The MemberRef behind that has no full name.
    expected = [[token, name] for token, name in monos(FRAMEWORK / file, "calls")
                if int(token) > METHOD_SPEC or "> (" not in name]
    assert len(expected) > 2000
    assert ours(FRAMEWORK / file, "calls") == expected


@pytest.mark.parametrize("assembly, runtime", [
    (FRAMEWORK / "mscorlib.dll", runtimes.SGEN),
    (FRAMEWORK / "mcs.exe", runtimes.SGEN),
    (ROSLYN / "Microsoft.CodeAnalysis.CSharp.dll", runtimes.V6_12),
], indirect=["runtime"], ids=lambda value: value.name)
def test_every_method_of_a_large_assembly_is_spelled_as_mono_does(assembly, runtime):
    expected = monos(assembly, "methods", runtime)
    assert len(expected) > 10000
    assert our_names(assembly) == expected


def test_names_equal_the_jitmap_of_a_real_program(runtime):
    script = 'echo $$; exec "$0" "$@"'
    pid = run("sh", "-c", script, runtime.original, "--jitmap", "-O=-aot", FRAMEWORK / "mcs.exe",
              "-unsafe", "-out:Shapes.exe", SOURCE).stdout.split()[0]
    jitmap = pathlib.Path(f"/tmp/perf-{pid}.map")
    compiled = {line.split(" ", 2)[2] for line in jitmap.read_text().splitlines()}
    jitmap.unlink()
    # Wrappers start with "(", and an instantiation has "<" after its class or method.
    plain = {name for name in compiled if re.fullmatch(r"[\w./]+:[\w.]+ \(.*\)", name)}
    known = {name for file in ("mcs.exe", "mscorlib.dll", "System.dll", "System.Core.dll")
             for _, name in our_names(FRAMEWORK / file)}
    assert len(plain) > 3000
    assert plain - known == set()


def test_modifiers_and_function_pointers_are_spelled_as_mono_does():
    const = "modopt([mscorlib]System.Runtime.CompilerServices.IsConst)"
    volatile = "modreq([mscorlib]System.Runtime.CompilerServices.IsVolatile)"
    types = [f"int32 {const} {volatile}", f"int32& {volatile}", f"int32 {const}&",
             f"int8 {const}*", f"int32 {const}[]", f"int8 {const}*[]", f"int32[] {const}",
             "int32 modopt([mscorlib]System.Int64)", "method int32 *(string, int8[])",
             "int32[1...5]", "int32[0...,3...4]",
             f"class [mscorlib]System.Action`1<int32 {const}>"]
    methods = "".join(f".method static void M{i}({name} a, bool b) {{ ret }}\n"
                      for i, name in enumerate(types))
    pathlib.Path("Odd.il").write_text(".assembly extern mscorlib {} .assembly Odd {}\n" + methods)
    run("ilasm", "/dll", "Odd.il")
    expected = monos("Odd.dll", "methods")
    assert len(expected) == len(types)
    assert our_names("Odd.dll") == expected


def compile_classes(classes, methods):
    body = "".join(f"public static void M{i}() {{}}" for i in range(methods))
    source = "".join(f"public static class C{i} {{ {body} }}\n" for i in range(classes))
    pathlib.Path("Many.cs").write_text(source)
    run("mcs", "-t:library", "Many.cs")
    return pathlib.Path("Many.dll")


def test_more_methods_than_two_bytes_can_index():
    assembly = compile_classes(660, 100)
    assert [name for _, name in our_names(assembly)] == \
        [f"C{i}:M{j} ()" for i in range(660) for j in range(100)]


def with_methods_reversed(image):
    """Turns a small assembly's "#~" stream into a "#-" whose MethodPtr table runs backwards."""
    root = image.index(b"BSJB")
    header = image.index(b"#~\0", root) - 8
    offset, size = struct.unpack_from("<II", image, header)
    stream = image[root + offset:root + offset + size]
    present, = struct.unpack_from("<Q", stream, 8)
    assert present & 0x7f == 0b1000111, "Module, TypeRef, TypeDef and MethodDef"
    modules, references, types, methods = struct.unpack_from("<4I", stream, 24)
    method_rows = 24 + 4 * bin(present).count("1") + 10 * modules + 6 * references + 14 * types
    stream[method_rows:method_rows] = struct.pack(f"<{methods}H", *range(methods, 0, -1))
    stream[36:36] = struct.pack("<I", methods)
    struct.pack_into("<Q", stream, 8, present | 1 << 5)
    struct.pack_into("<II2s", image, header, len(image) - root, len(stream), b"#-")
    return image + stream


def test_uncompressed_tables_are_read_as_mono_does():
    assembly = compile_classes(3, 2)
    assembly.write_bytes(with_methods_reversed(bytearray(assembly.read_bytes())))
    assert our_names(assembly) == monos(assembly, "methods")
    assert our_names(assembly)[0] == [str(METHOD_DEF + 1), "C2:M0 ()"]


def test_64_bit_assembly_is_read(tmp_path):
    assembly = compile_shapes("mdb", tmp_path / "Shapes.exe", "-platform:x64")
    assert our_names(assembly) == monos(assembly, "methods")


def line_of(text):
    return SOURCE.read_text().splitlines().index(text) + 1


def runtime_for(kind):
    return runtimes.SGEN if kind == "mdb" else runtimes.V6_12


@pytest.mark.parametrize("kind", BUILDS)
def test_lines_equal_the_programs_own_stack_traces(shapes, kind):
    frames = columns(run(runtime_for(kind).original, "--debug", shapes(kind)))
    assert len({place for _, place in frames}) > 10
    assert any(place.endswith("Template.tt:70000") for _, place in frames)
    assert with_our_lines(shapes(kind), frames) == frames


@pytest.mark.parametrize("kind", BUILDS)
def test_lines_equal_monos_at_every_il_offset(shapes, kind):
    expected = monos(shapes(kind), "lines", runtime_for(kind))
    assert sum(place != ":0" for _, place in expected) > 300
    # Just before a PDB changes file, Mono pairs the old line with the new file. We keep the old.
    brace = line_of("    static void Generated()") + 1
    expected = [[query, place.replace(f"Template.tt:{brace}", f"{SOURCE.name}:{brace}")]
                for query, place in expected]
    assert with_our_lines(shapes(kind), expected) == expected


@pytest.mark.parametrize("kind", ["mdb", "embedded"])
def test_body_and_first_line_of_a_method(shapes, kind):
    brace = line_of("    static void Hidden()") + 1
    methods = {name: rest for _, name, *rest in ours(shapes(kind), "methods")}
    assert methods["MetadataShapes:Hidden ()"] == ["1", f"{SOURCE}:{brace}"]
    assert methods["Shapes.Inner.Outer`1:Abstract ()"] == ["0", ":0"]


@pytest.mark.parametrize("kind, symbols", [("mdb", "Shapes.exe.mdb"), ("portable", "Shapes.pdb")])
def test_symbols_of_another_build_are_refused(shapes, tmp_path, kind, symbols):
    assembly = compile_shapes(kind, tmp_path / "Shapes.exe", "-checked")
    assert {row[3] for row in ours(assembly, "methods")} != {":0"}
    shutil.copy(shapes(kind).with_name(symbols), symbols)
    assert {row[3] for row in ours(assembly, "methods")} == {":0"}


def test_stale_pdb_does_not_hide_a_matching_mdb(shapes):
    shutil.copytree(shapes("mdb").parent, ".", dirs_exist_ok=True)
    shutil.copy(shapes("portable").with_suffix(".pdb"), ".")
    assert ours("Shapes.exe", "methods") == ours(shapes("mdb"), "methods")
