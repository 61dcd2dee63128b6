"""Native names and lines, against binutils, llvm-symbolizer and /proc/kallsyms."""
import collections
import contextlib
import http.server
import json
import os
import pathlib
import random
import re
import shutil
import threading

import pytest

import runtimes
from harness import run
from native import LIBC, build_library, functions, hex_lines, symbolize

TICK = "game::World::tick(int volatile*)"


def names(path, *addresses, **options):
    return symbolize(addresses, "names", os.path.abspath(path), **options)


def split_debug(library, debug, *flags):
    """Builds a stripped library and its debug file, and gives the address of a local function."""
    build_library(library, "-g", *flags)
    hidden = functions(library)["hidden"].start
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library)
    return hidden


def check_lines(path, addresses, reference=None):
    """Compares each inlined frame's name, file and line; gives the deepest inlining seen."""
    ours = symbolize(addresses, "lines", os.path.abspath(path))
    theirs = run("llvm-symbolizer-22", "--output-style=JSON", "--functions=short",
                 f"--obj={reference or path}", input=hex_lines(addresses)).stdout.splitlines()
    assert len(ours) == len(theirs) == len(addresses)
    for answer, truth in zip(ours, theirs):
        frames = [frame.rsplit("|", 2) for frame in answer.split("\t")]
        expected = json.loads(truth)["Symbol"][::-1]
        assert [int(line) for _, _, line in frames] == [frame["Line"] for frame in expected], truth
        for depth, ((name, file, _), frame) in enumerate(zip(frames, expected)):
            assert not depth or frame["FunctionName"] in name
            assert not frame["Line"] or pathlib.Path(file).name == \
                pathlib.Path(frame["FileName"]).name
    return max(answer.count("\t") for answer in ours)


def test_a_stripped_function_never_takes_its_neighbours_name():
    symbols = functions(build_library("lib.so"))
    hidden, tick = symbols["hidden"], symbols[TICK]
    assert names("lib.so", hidden[0], hidden[-1], tick[-1]) == ["hidden", "hidden", TICK]
    run("strip", "lib.so")
    assert names("lib.so", hidden[0], hidden[-1], tick[-1], 0) == \
        [f"lib.so+{hidden.start:#x}"] * 2 + [TICK, "?"]


@runtimes.on(runtimes.V6_12, runtimes.V5_14)
def test_every_runtime_function_is_named_as_nm_names_it(runtime):
    symbols, exports = functions(runtime.original), functions(runtime.mono, "-D")
    aliases = collections.defaultdict(set)
    for line in run("nm", runtime.original).stdout.splitlines():
        aliases[line[:16]].add(line[19:].split(".")[0])
    exported = {body.start for body in exports.values()}
    ends = [body[-1] for body in symbols.values()]
    for body, full, stripped in zip(symbols.values(), names(runtime.original, *ends),
                                    names(runtime.mono, *ends), strict=True):
        assert full in aliases[f"{body.start:016x}"]
        if body.start in exported:
            assert stripped in aliases[f"{body.start:016x}"]
        else:
            assert stripped == f"stripped-sgen+{body.start:#x}"


def test_aliases_resolve_to_the_name_that_people_know():
    known = ["malloc", "free", "calloc", "read", "write", "open", "mmap", "poll", "nanosleep",
             "pthread_mutex_lock", "pthread_cond_wait", "sem_wait", "snprintf", "fopen"]
    exports = functions(LIBC, "-D")
    current = {name.split("@@")[0]: body for name, body in exports.items() if "@@" in name}
    assert names(LIBC, *(current[name][-1] for name in known)) == known


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-Wl,-z,ibtplt", "-Wl,-z,now"])
def test_plt_stubs_are_named_as_objdump_names_them(flags):
    code = run("objdump", "-d", build_library("lib.so", "-s", flags)).stdout
    stubs = {int(address, 16): name for address, name in re.findall(r"(\w+) <(\w+@plt)>:", code)}
    assert "getppid@plt" in stubs.values()
    assert names("lib.so", *(address + 5 for address in stubs)) == list(stubs.values())


@pytest.mark.parametrize("compiler, flags", [("g++", "-g"), ("g++", "-gdwarf-4"),
                                             ("clang++-22", "-g")])
def test_lines_and_inlined_functions_equal_llvm_symbolizer(compiler, flags):
    symbols = functions(build_library("lib.so", flags, compiler=compiler))
    assert check_lines("lib.so", [*symbols[TICK], *symbols["realigning"]]) == 2


def test_lines_of_libc_come_from_its_debug_package():
    bodies = sorted(functions(LIBC, "-D").values(), key=lambda body: body.start)
    chosen = random.Random(1)
    assert check_lines(LIBC, [chosen.choice(body) for body in chosen.sample(bodies, 300)]) >= 2


@runtimes.on(runtimes.SGEN, runtimes.V6_12)
def test_lines_of_the_runtime_equal_llvm_symbolizer(runtime):
    bodies = list(functions(runtime.original, "-D").values())
    chosen = random.Random(1)
    addresses = [chosen.choice(body) for body in chosen.sample(bodies, 200)]
    assert check_lines(runtime.original, addresses) >= 1


def test_dwarf_shared_by_dwz_is_used_and_its_absence_survived(tmp_path):
    tick = functions(build_library("lib.so", "-g"))[TICK]
    shutil.copy("lib.so", "whole.so")
    build_library("other.so", "-g", "-DNAME=other")
    run("dwz", "-m", "shared.debug", "-M", tmp_path / "shared.debug", "lib.so", "other.so")
    assert check_lines("lib.so", tick, reference="whole.so") == 2
    os.remove("shared.debug")
    os.mkfifo("shared.debug")
    assert {answer.split("|")[0] for answer in symbolize(tick, "lines", "lib.so")} == {TICK}


def test_a_string_is_not_read_past_its_section():
    tick = functions(build_library("lib.so", "-g"))[TICK]
    run("objcopy", "--dump-section=.debug_line_str=strings", "lib.so")
    strings = pathlib.Path("strings")
    strings.write_bytes(b"x" * strings.stat().st_size)
    run("objcopy", "--update-section=.debug_line_str=strings", "lib.so")
    [answer] = symbolize(tick[:1], "lines", "lib.so", env={"MALLOC_PERTURB_": "1"})
    assert re.fullmatch("[x/]+", answer.split("\t")[0].split("|")[1])


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["lib.debug", ".debug/lib.debug"])
def test_a_debug_link_is_used_only_if_it_is_of_the_same_build(build_id, place):
    os.mkdir(".debug")
    hidden = split_debug("lib.so", place, f"-Wl,--build-id={build_id}")
    assert names("lib.so", hidden) == ["hidden"]
    split_debug("other.so", place, f"-Wl,--build-id={build_id}", "-DNAME=other")
    assert names("lib.so", hidden) == [f"lib.so+{hidden:#x}"]


@contextlib.contextmanager
def debuginfod_mock(body):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_debuginfod_is_asked_only_when_configured(tmp_path):
    hidden = split_debug("lib.so", "lib.debug", "-Wl,--build-id=0x0123456789abcdef")
    os.rename("lib.debug", "served")
    with debuginfod_mock(pathlib.Path("served").read_bytes()) as (url, requests):
        quiet = {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "LD_DEBUG": "files",
                 "LD_DEBUG_OUTPUT": "loaded"}
        assert names("lib.so", hidden, env=quiet) == [f"lib.so+{hidden:#x}"]
        assert "debuginfod" not in next(tmp_path.glob("loaded.*")).read_text()
        assert names("lib.so", hidden, env={**quiet, "DEBUGINFOD_URLS": url}) == ["hidden"]
    assert requests == ["/buildid/0123456789abcdef/debuginfo"]


def test_kernel_names_equal_kallsyms():
    aliases = collections.defaultdict(set)
    for line in pathlib.Path("/proc/kallsyms").read_text().splitlines():
        address, kind, name, *_ = line.split()
        if kind in "tTW":
            aliases[int(address, 16)].add(name)
    if set(aliases) == {0}:
        pytest.skip("kernel.kptr_restrict hides the addresses to compare with")
    addresses = [address for address, known in aliases.items()
                 if any(name.startswith(("tcp_", "vfs_", "__x64_sys_")) for name in known)]
    *answers, outside = symbolize([address + 1 for address in addresses] + [0x1000], "kernel")
    assert len(answers) > 500 and outside == "?"
    assert all(name in aliases[address] for address, name in zip(addresses, answers, strict=True))
