"""Layouts and managed names on every build of the runtime, against debug information and Mono."""
import os
import pathlib
import re

import pytest

import code_maps
import embedding
import mono_layouts
import runtimes
from harness import PROGRAMS, compile_program, facts, mprof, run

CONDA = [runtimes.V6_12, runtimes.V6_12_90, runtimes.V5_14, runtimes.V4_8]
OTHER_BUILDS = [(runtime, build) for runtime in CONDA for build in
                ("bin/mono-boehm", "lib/libmonosgen-2.0.so.1", "lib/libmonoboehm-2.0.so.1")]
DEBIAN_LIBRARIES = [(runtimes.SGEN, "lib/libmonosgen-2.0.so.1"),
                    (runtimes.SGEN, "lib/libmonoboehm-2.0.so.1")]


def on_builds(builds):
    return pytest.mark.parametrize("runtime, build", builds, indirect=["runtime"],
                                   ids=[f"{r.name}-{os.path.basename(b)}" for r, b in builds])


def stripped_command(original):
    """Runs a stripped copy under another name; a library, inside a host that loads it late."""
    run("strip", "-R", ".gnu_debuglink", "-R", ".note.gnu.build-id", "-o", "engine", original)
    engine = pathlib.Path("engine").resolve()
    return embedding.host_command(engine) if ".so" in original.name else [engine]


def patched_runtime(runtime, old, new):
    code = runtime.mono.read_bytes()
    assert old in code and len(old) == len(new)
    path = pathlib.Path("patched")
    path.write_bytes(code.replace(old, new))
    path.chmod(0o755)
    return "./patched"


def start_names(start, *command):
    run("ilasm", "/dll", "/output:Modifiers.dll", PROGRAMS / "Modifiers.il")
    return start(*command, "--jitmap", "-O=-aot", compile_program("ManagedNames"))


def check_names(process):
    """Every method that Mono lists has the same bounds and the same name in our map."""
    ours = code_maps.ours(process)
    methods = {address: entry for address, entry in code_maps.take_map(process).items()
               if ":" in entry[1]}
    assert len(methods) > 2000
    assert {address: ours.get(address) for address in methods} == methods
    return [name for _, name in methods.values()]


@runtimes.on(*runtimes.ALL)
def test_offsets_equal_the_debug_information(runtime, start):
    process = start(runtime.mono, compile_program("Trampolines"))
    said, values = mono_layouts.found(process)
    assert values == mono_layouts.expected(runtime.original)
    assert said["collector"] == runtime.collector
    assert said["cache_from_code"] == "1"
    assert f"version {said['version']} " in run(runtime.mono, "--version").stdout


@runtimes.on(*runtimes.ALL)
def test_names_equal_monos_own(runtime, start):
    names = check_names(start_names(start, runtime.mono))
    for shape in ["Outer`1/Inner`1/Innermost<int, long>:Take<int> (", "T_REF", "Größe名前",
                  "int[,,]", "void**", "(wrapper dynamic-method) object:made at run time (",
                  "(wrapper native-to-managed)", "(wrapper xdomain-invoke)",
                  "(wrapper synchronized)", "Emitted.Type:Run (int)", "Modifiers:Run (int"]:
        assert any(shape in name for name in names), shape
    assert sum("Program:Primitives" in name for name in names) == 2, "one in each domain"
    assert any(" modreq(" in name for name in names) == (runtime.version >= (6, 0))


@on_builds(OTHER_BUILDS)
def test_other_builds_have_the_right_offsets_and_names(runtime, build, start):
    process = start_names(start, *stripped_command(runtime.prefix / build))
    check_names(process)
    said, values = mono_layouts.found(process)
    assert values == mono_layouts.expected(runtime.prefix / build)
    assert said["collector"] in build


@on_builds(DEBIAN_LIBRARIES)
def test_debians_libraries_have_the_right_names(runtime, build, start):
    process = start_names(start, *stripped_command(runtime.prefix / build))
    check_names(process)
    assert mono_layouts.found(process)[0]["collector"] in build


# From 6.0 the class libraries need the runtime's exports, so no such host can run.
@runtimes.on(runtimes.V5_14)
def test_a_host_that_links_the_runtime_statically_and_exports_nothing(runtime, start):
    run("cc", "-o", "game", "-Wl,--undefined=mono_main,--defsym=main=mono_main",
        runtime.prefix / "lib/libmonosgen-2.0.a", "-lm", "-lz")
    assert "mono_" not in run("nm", "--dynamic", "game").stdout
    check_names(start_names(start, "./game"))


def test_a_bundle_has_the_right_names(runtime, start):
    run("mkbundle", "--simple", "--sdk", "/usr", "--no-config", "--no-machine-config", "-L",
        "/usr/lib/mono/4.5", "-o", "bundle", compile_program("Trampolines"))
    names = [name for _, name in code_maps.ours(start("./bundle")).values()]
    assert "Trampolines:CallEach (IWide)" in names
    assert "[trampoline specific] Trampolines:NeverCalled (int)" in names


def test_the_unwind_cache_is_found_in_data_when_the_code_is_unfamiliar(runtime, start):
    # The other encoding of `mov %edi,%edi`.
    reader = bytes.fromhex("ff 488b04f8 8b10 4883c004")
    mono = patched_runtime(runtime, b"\x89" + reader, b"\x8b" + reader)
    said, values = mono_layouts.found(start(mono, compile_program("Trampolines")))
    assert said["cache_from_code"] == "0"
    assert values == mono_layouts.expected(runtime.original)


@pytest.mark.parametrize("runtime, real, claimed", [
    (runtimes.SGEN, "6.8.0.105", "6.4.0.105"),
    (runtimes.SGEN, "6.8.0.105", "6.13.0.10"),
    (runtimes.V5_14, "5.14.0.177", "5.11.0.177"),
    (runtimes.V5_14, "5.14.0.177", "5.04.0.177"),
    (runtimes.V5_14, "5.14.0.177", "5.18.0.177"),
], indirect=["runtime"], ids=["6.4", "6.13", "5.11", "5.4", "5.18"])
def test_validation_picks_the_layout_of_an_untested_version(runtime, real, claimed, start):
    mono = patched_runtime(runtime, real.encode() + b"\0", claimed.encode() + b"\0")
    check_names(start_names(start, mono))


@pytest.mark.parametrize("claimed, cause", [
    ("5.14.0.10", "is laid out like no known build"),
    ("4.8.0.105", "is laid out like no known build"),
    ("2.6.5.105", "only versions 4.8 to 6 can be read"),
])
def test_a_layout_that_does_not_fit_is_refused(runtime, claimed, cause, start):
    mono = patched_runtime(runtime, b"6.8.0.105\0", claimed.encode() + b"\0")
    process = start(mono, compile_program("Trampolines"))
    message = mprof("perf-map", "--pid", process.pid, "-o", "map", status=1).stderr
    assert cause in message and claimed in message
    assert not os.path.exists("map")


def test_a_changing_table_does_not_fail_validation(runtime, start):
    process = start(runtime.mono, compile_program("TableChurn"), "1500")
    validator = start(code_maps.MONO_DUMP, "validate", process.pid)
    process.stdin.close()
    answers = facts(validator.stdout.read())
    assert answers["valid"] > 100 and answers["invalid"] == 0


@runtimes.on(*runtimes.ALL)
@pytest.mark.parametrize("debug", ["", "gen-seq-points"], ids=["plain", "debugger-format"])
def test_il_offsets_equal_monos_own(runtime, debug, start):
    environment = os.environ | ({"MONO_DEBUG": debug} if debug else {})
    process = start(runtime.mono, compile_program("IlOffsets"), ready=None, env=environment)
    frames = []
    while match := re.fullmatch(r"(\w+) (-?\d+)\n", process.stdout.readline()):
        frames.append((int(match[1], 16), match[2]))
    addresses, il_offsets = zip(*frames)
    assert len(frames) > 20 and len(set(il_offsets)) > 4
    assert code_maps.ask("il-offsets", process, addresses) == list(il_offsets)
