"""The probe sites found in a stripped runtime, against its debug information."""
import collections
import pathlib
import re

import pytest

import runtimes
from harness import ROOT, compile_program, run

EVENTS = {"jit_begin", "jit_done", "jit_failed", "gc_event", "monitor_contention",
          "monitor_acquired", "monitor_failed", "exception_throw", "thread_name",
          "domain_unloaded", "method_free"}
GDB = ("gdb", "-q", "-batch", "-nx", "-iex", "set auto-load off",
       "-iex", "set debuginfod enabled off")

# Each stripped file, and one with the same code whose debug information gdb can find.
BUILDS = {runtime.name: (runtime.mono, runtime.original) for runtime in runtimes.WITH_EVENTS}
BUILDS.update({name: (pathlib.Path("/usr/lib", name),) * 2
               for name in ("libmonosgen-2.0.so.1", "libmonoboehm-2.0.so.1")})
# Built with -fno-plt: they call their own exports through the GOT.
BUILDS.update({f"5.14-{name}": (runtimes.V5_14.prefix / "lib" / name,) * 2
               for name in ("libmonosgen-2.0.so.1", "libmonoboehm-2.0.so.1")})
BUILDS["6.12-bdwgc"] = (runtimes.BDWGC.mono, runtimes.BDWGC.original)


@pytest.fixture(params=BUILDS)
def build(request):
    stripped, original = BUILDS[request.param]
    if not stripped.exists():
        pytest.skip(f"{stripped} is not installed")
    return find_sites(stripped), original


def find_sites(binary):
    """For each name, a list of addresses with their arguments."""
    sites = collections.defaultdict(list)
    for line in run(ROOT / "build/tools/probe_sites", binary).stdout.splitlines():
        name, address, *arguments = line.split()
        sites[name].append((int(address, 16), arguments))
    return sites


def ask_gdb(binary, commands):
    """The output of each command."""
    words = (word for command in commands for word in ("-ex", "echo @@", "-ex", command))
    return run(*GDB, *words, binary).stdout.split("@@")[1:]


def describe(binary, addresses):
    """The function and the instruction at each address."""
    lines = ask_gdb(binary, [f"x/i {address}" for address in addresses])
    if "<" not in lines[0]:
        pytest.skip(f"the debug information of {binary} is not installed")
    return {address: re.search(r"<([^+>]+).*?>:\s+(?:addr32 )?(.*)", line).groups()
            for address, line in zip(addresses, lines)}


def raising_calls(binary):
    """For each event, the addresses of the instructions that call its raising function."""
    names = sorted(EVENTS | {"gc_allocation"})
    answers = ask_gdb(binary, [f"print/x (long) &mono_profiler_raise_{name}" for name in names])
    if not answers[0]:
        pytest.skip(f"the debug information of {binary} is not installed")
    raisers = {int(answer.split("=")[1], 16): name for name, answer in zip(names, answers)}
    header = re.search(r"\.text +\w+ +(\w+) (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    start, offset, size = (int(field, 16) for field in header.groups())
    code = binary.read_bytes()[offset:offset + size]
    calls = collections.defaultdict(list)
    for match in re.finditer(b"[\xe8\xe9](?=(....))", code, re.S):
        address = start + match.start()
        callee = address + 5 + int.from_bytes(match[1], "little", signed=True)
        if callee in raisers:
            calls[raisers[callee]].append(address)
    return calls


def test_event_sites_are_jumps_in_the_functions_that_raise_the_event(build):
    sites, original = build
    calls = raising_calls(original)
    calls["alloc_each"] = calls.pop("gc_allocation")
    at = describe(original, [address for name in calls
                             for address in calls[name] + [site for site, _ in sites[name]]])
    for name in EVENTS | {"alloc_each"}:
        expected = {at[address][0] for address in calls[name]}
        if name == "thread_name":
            expected.remove("mini_init")  # which names the first thread by a call
        if name == "jit_done":
            expected.remove("mono_jit_compile_method_with_opt")  # which compiles nothing itself
        assert {at[address][0] for address, _ in sites[name]} == expected, name
        emulated = r"push|call|j(?!mp)" if name == "alloc_each" else r"jn?e "
        assert all(re.match(emulated, at[address][1]) for address, _ in sites[name]), name


def test_allocator_sites_and_counters_are_those_of_the_debug_information(build):
    sites, original = build
    at = describe(original, [address for name in sites if name.startswith("alloc_")
                             for address, _ in sites[name]])

    def check(name, instruction, *functions):
        assert {at[address][0] for address, _ in sites[name]} == set(functions)
        assert all(re.match(instruction, at[address][1]) for address, _ in sites[name])

    if "alloc_tlab" in sites:
        check("alloc_tlab", r"call.*<sgen_nursery_alloc_range>", "sgen_try_alloc_obj_nolock")
        check("alloc_nursery", r"call.*<sgen_nursery_alloc>", "sgen_try_alloc_obj_nolock")
        check("alloc_locked", "push", "sgen_alloc_obj_nolock")
        globals_ = {"tlab_next": ["((SgenThreadInfo *) 0)->tlab_next"]}
        if "5.14" in str(original):
            globals_.update(nursery_bits=["sgen_nursery_bits"],
                            minor_collections=["mono_gc_stats.minor_gc_count"])
        else:
            globals_.update(thread_list=["'mono-threads.c'::thread_list"],
                            detached_bytes=["bytes_allocated_detached"])
    elif "6.12" in str(original):
        shared = "GC_malloc_kind_global", "GC_core_gcj_malloc", "GC_gcj_vector_malloc"
        check("alloc_free_list", "jn?e ", "GC_malloc_kind", "GC_gcj_malloc")
        check("alloc_middle", "push", *shared)
        check("alloc_shared", "j(?!mp)", *shared)
        globals_ = {}  # its collector has no debug information; test_alloc.py checks the totals
    else:
        check("alloc_free_list", "jn?e ", "GC_local_malloc", "GC_local_malloc_atomic",
              "GC_local_gcj_malloc")
        check("alloc_shared", "push", "GC_malloc", "GC_malloc_atomic", "GC_gcj_malloc")
        globals_ = {"size_map": ["GC_arrays._size_map"],
                    "allocated": ["GC_arrays._words_allocd", "GC_arrays._words_allocd_before_gc"]}
    for name, expressions in globals_.items():
        answers = ask_gdb(original, [f"print/x (long) &{each}" for each in expressions])
        assert ({address for address, _ in sites[name]}
                == {int(answer.split("=")[1], 16) for answer in answers}), name


def test_string_sites_are_where_strings_and_literals_are_made(build):
    sites, original = build
    (allocated, _), = sites["string_allocated"]
    (literal, _), = sites["string_literal"]
    at = describe(original, [allocated, literal])
    assert at[allocated][0] == "mono_gc_alloc_string" and re.match("jn?e ", at[allocated][1])
    assert at[literal][0].startswith("mono_ldstr") and at[literal][1].startswith("call")


def print_arguments(sites, event, bias):
    """Has gdb print the event's arguments at each of its sites, and where it is really raised."""
    count = len(sites[event][0][1])
    cast = "(long) (int)" if event == "gc_event" else "(long)"
    places = [("site", f"{bias} + {address}", arguments)
              for address, arguments in sites[event] if "?" not in arguments]
    places.append(("raise", f"mono_profiler_raise_{event}", ["$rdi", "$rsi"][:count]))
    return [f'dprintf *({place}), "@{kind} {event}{" %lx" * count}\\n"'
            + "".join(f", {cast} ({argument})" for argument in arguments)
            for kind, place, arguments in places]


@runtimes.on(*runtimes.WITH_EVENTS)
def test_sites_see_what_a_profiler_would_be_told(runtime, tmp_path):
    sites = find_sites(runtime.mono)
    frequent = ["jit_begin", "jit_done"]  # too slow to follow beyond the runtime's start
    commands = {event: print_arguments(sites, event, "$bias") for event in EVENTS}
    script = ["handle all nostop noprint pass", "handle SIGSEGV nostop noprint pass",
              "set $bias = (long) &mono_profiler_create", "starti",
              "set $bias = (long) &mono_profiler_create - $bias"]
    script += [f"set var mono_profiler_state.{event}_count = 1" for event in EVENTS]
    for event in frequent + sorted(EVENTS - set(frequent)):
        script += commands[event]
    script += ["tbreak mono_jit_exec", "continue",
               f"delete 1-{sum(len(commands[event]) for event in frequent)}", "continue"]
    (tmp_path / "script").write_text("\n".join(script))
    output = run(*GDB, "-x", "script", "--args", runtime.original,
                 compile_program("EveryEvent")).stdout
    for event in EVENTS:
        at_sites, raised = (collections.Counter(re.findall(rf"@{kind} {event} (.*)", output))
                            for kind in ("site", "raise"))
        assert at_sites and not at_sites - raised, event
        # Left out on purpose: the name "Main", and jit_done once more for a wrapped method.
        if event != "jit_done":
            assert len(raised - at_sites) == (event == "thread_name"), event
        else:
            assert {line.split()[1] for line in raised} == {line.split()[1] for line in at_sites}


@runtimes.on(runtimes.V4_8)
def test_a_runtime_without_the_profiler_api_is_explained(runtime):
    result = run(ROOT / "build/tools/probe_sites", runtime.mono)
    assert result.stdout == ""
    assert "no jit_begin event: it needs the profiler API of Mono 5.6" in result.stderr
