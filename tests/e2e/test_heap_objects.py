"""What a heap snapshot finds, against what the program knows and what Mono's profiler counts."""
import collections
import os
import pathlib
import re

import pytest

import runtimes
from harness import PROGRAMS, compile_program, facts, run
from heaps import heapshots, take_snapshot, tell

SGEN = [runtimes.SGEN, runtimes.V6_12, runtimes.V6_12_90, runtimes.V5_14]
GENERIC = "System.Collections.Generic."
CONCURRENT = "System.Collections.Concurrent."
STATIC = "[static] HeapRoots."

# For each class of HeapRoots.cs, how many objects lie at the end of each path.
PATHS = {
    "ByStatic": {STATIC + "plain > ByStatic[]": 101},
    "ByGenericStatic": {"[static] Generic`1<System.String>.Held > ByGenericStatic[]": 102},
    "ByStructStatic": {STATIC + "pair.Reference > ByStructStatic[]": 103},
    "ByLateStatic": {"[static] ManyStatics.Wide.Reference > ByLateStatic[]": 104},
    "ByProperty": {STATIC + "Property > ByProperty[]": 105},
    "ByTwoRoots": {STATIC + "first > ByTwoRoots[]": 107},
    "ByDomain": {STATIC + "plain (in plugin) > ByDomain[]": 118},
    "ByContextStatic": {"[context static] HeapRoots.perContext > ByContextStatic[]": 106},
    "ByThreadStatic": {"[thread static] HeapRoots.perThread > ByThreadStatic[]": 120},
    "ByThreadStruct": {"[thread static] HeapRoots.perThreadPair.Reference > ByThreadStruct[]": 21},
    "ByHandle": {"[GC handle]": 113},
    "ByPinnedHandle[]": {"[pinned GC handle]": 114},
    "ByStack": {"[stack] keeper > ByStack[]": 119},
    "ByInteriorPointer[]": {"[stack] pointer": 1},
    "ByFinalizable": {"[finalizer queue] > Finalizable.Held": 120},
    "ByBase": {STATIC + "derived > Derived.inherited": 1},
    "ByFarField": {STATIC + "far > Far.Wide.Reference": 1},
    "ByStructArray": {STATIC + "structs > Pair[].Reference": 108},
    "ByWideStructArray": {STATIC + "wideStructs > Wide[].Reference": 9},
    "ByMatrix": {STATIC + "matrix > ByMatrix[,]": 3},
    "ByLargeArray": {STATIC + "large > ByLargeArray[]": 200000},
    "ByDictionary": {
        f"{STATIC}dictionary > {GENERIC}Dictionary`2<System.Int32, ByDictionary>": 109},
    "ByLinkedList": {f"{STATIC}linked > {GENERIC}LinkedList`1<ByLinkedList>": 110},
    "ByConcurrentQueue": {
        f"{STATIC}queue > {CONCURRENT}ConcurrentQueue`1<ByConcurrentQueue>": 1111},
    "ByEvent": {STATIC + "Changed > System.Action.delegates > System.Delegate[] > "
                "System.Action.m_target": 12},
    "Link": {STATIC + "chain": 1, STATIC + "chain > Link.Next": 4999},
    "Branch": {STATIC + "tree": 1, STATIC + "tree > Branch.Left": 511,
               STATIC + "tree > Branch.Right": 511},
    "ByLiveKey": {STATIC + "key > Key[] > Key (key in a weak table)": 116},
    "ChainedKey": {
        STATIC + "secret > Secret (key in a weak table)": 1,
        STATIC + "secret > Secret (key in a weak table) > ChainedKey (key in a weak table)": 49},
}
DEAD = ["DeadKey", "ByDeadKey", "ByDeadTable", "OnlyWeak", "Garbage"]


def check_roots(snapshot):
    assert {name: snapshot.paths(name) for name in PATHS} == PATHS
    # As for the collector itself, a stale word on a stack may keep an object now and then.
    revived = [sample for name in DEAD for sample in snapshot.of(name)]
    assert all(sample.path[0].startswith("[stack]") for sample in revived)
    assert sum(sample.objects for sample in revived) <= 4
    assert not snapshot.notices


@runtimes.on(*SGEN)
def test_each_kind_of_root_holds_what_the_program_put_there(start, runtime):
    process = start(runtime.mono, compile_program("HeapRoots"))
    check_roots(take_snapshot(process.pid))
    assert tell(process) == "collected"
    check_roots(take_snapshot(process.pid))


@pytest.mark.parametrize("setting", [
    "MONO_GC_PARAMS=major=marksweep", "MONO_GC_PARAMS=major=marksweep-conc-par,minor=simple-par",
    "MONO_GC_PARAMS=minor=split", "MONO_GC_PARAMS=nursery-size=64m",
    "MONO_GC_PARAMS=mode=throughput", "MONO_GC_PARAMS=dynamic-nursery",
    "MONO_THREADS_SUSPEND=preemptive", "MONO_THREADS_SUSPEND=coop"])
def test_the_collectors_settings_change_nothing(start, runtime, setting):
    process = start("env", setting, runtime.mono, compile_program("HeapRoots"))
    check_roots(take_snapshot(process.pid))


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_runtime_that_is_a_library_in_a_native_host_is_read(start, runtime):
    run("cc", "-o", "host", PROGRAMS / "dlopen_host.c")
    run("strip", "-o", "libmono.so", runtime.prefix / "lib/libmonosgen-2.0.so.1")
    process = start("./host", "./libmono.so", runtime.prefix, compile_program("HeapRoots"),
                    env={**os.environ, "LD_LIBRARY_PATH": runtime.prefix / "lib"})
    check_roots(take_snapshot(process.pid))


@runtimes.on(*SGEN)
def test_the_locals_of_interpreted_methods_are_roots(start, runtime):
    process = start(runtime.mono, "--interpreter", compile_program("HeapRoots"))
    snapshot = take_snapshot(process.pid)
    assert (snapshot.objects("ByStack"), snapshot.objects("ByInteriorPointer[]")) == (119, 1)
    assert not snapshot.notices


def test_a_process_in_a_container_is_read_from_outside(start, runtime):
    outer = start("unshare", "--pid", "--mount-proc", "--kill-child", runtime.mono,
                  compile_program("HeapRoots"))
    pid = pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
    check_roots(take_snapshot(pid))


def test_retained_sizes_and_spaces_add_up(start, runtime):
    snapshot = take_snapshot(start(runtime.mono, compile_program("HeapRoots")).pid)
    assert sum(sample.retained for sample in snapshot.of("Link")) == 5000 * (32 + 128)
    assert sum(sample.retained for sample in snapshot.of("ByLargeArray[]")) == 32 + 200000 * 24
    assert all(sample.shared for sample in snapshot.of("ByTwoRoots"))
    assert not any(sample.shared for sample in snapshot.of("ByStatic"))

    live, capacity = snapshot.figures["heap.live"], snapshot.figures["heap.capacity"]
    assert sum(live.values()) == sum(sample.bytes for sample in snapshot.samples)
    assert all(0 < live[space] < capacity[space] for space in ("nursery", "major", "large objects"))
    assert capacity["nursery"] == 4 << 20
    assert live["large objects"] >= 200000 * 8 and live["major"] >= 200000 * 16


def test_countless_small_paths_are_merged_but_a_rare_class_keeps_its_holder(start, runtime):
    process = start(runtime.mono, compile_program("HeapLarge"), 500000, "forest")
    snapshot = take_snapshot(process.pid)
    assert sum(map(snapshot.objects, ("Elm", "Oak", "Ash", "Rare"))) == 500000
    assert len(snapshot.samples) < 100000
    assert any(sample.path[-1] == "[...]" for sample in snapshot.of("Elm"))
    [rare] = snapshot.of("Rare")
    assert rare.path[0] == "[static] HeapLarge.root" and rare.path[-1].endswith(".C")


def test_the_file_holds_no_contents_of_strings(start, runtime):
    snapshot = take_snapshot(start(runtime.mono, compile_program("HeapRoots")).pid)
    assert STATIC + "secret > Secret.Text" in snapshot.paths("System.String")
    run("zstd", "--decompress", "heap.mprof", "-o", "unpacked")
    contents = pathlib.Path("unpacked").read_bytes()
    assert b"ByStatic" in contents
    assert not any("hunter".encode(coding) in contents for coding in ("utf-8", "utf-16-le"))


def compiler_classes(counts):
    """Mono's profiler spells nested and generic classes in a way of its own."""
    total = collections.Counter()
    for name, objects in counts:
        if "Mono.CSharp." in name:
            total[re.sub(r"`\d+| ", "", name).replace("/", ".")] += objects
    return total


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_compilers_objects_are_counted_as_by_monos_own_heap_shot(start, runtime):
    process = start(runtime.mono, "--profile=log:heapshot,output=log.mlpd",
                    compile_program("HeapCompiler", "-r:Mono.CSharp"),
                    env={**os.environ, "LD_LIBRARY_PATH": runtime.prefix / "lib"})
    snapshot = take_snapshot(process.pid)
    process.communicate("\n")
    shot = next(shot for shot in heapshots(runtime, "log.mlpd") if "Finished" in shot)

    theirs = compiler_classes(shot.items())
    assert len(theirs) > 100 and sum(theirs.values()) > 5000
    assert compiler_classes((sample.name, sample.objects) for sample in snapshot.samples) == theirs
    assert not snapshot.notices


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_snapshots_are_exact_amid_allocation_and_concurrent_collections(start, runtime):
    process = start("env", "MONO_GC_PARAMS=major=marksweep-conc", runtime.mono,
                    compile_program("HeapChurn"))
    for _ in range(100):
        snapshot = take_snapshot(process.pid)
        assert not snapshot.notices
        assert (snapshot.objects("Kept"), snapshot.objects("Tag")) == (30000, 30000)
    answer = tell(process) + "\n" + process.stdout.readline()
    assert facts(answer)["majors"] >= 5


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_domains_may_be_unloaded_at_any_moment(start, runtime):
    process = start(runtime.mono, compile_program("HeapChurn"), "domains")
    for _ in range(15):
        snapshot = take_snapshot(process.pid)
        assert not snapshot.notices and not snapshot.of("[unknown]")
        assert snapshot.objects("Kept") == 30000 and snapshot.objects("Guest") <= 100
