"""-e path: paths that are right only on Windows, and where their strings were built."""
import collections
import os
import pathlib
import shutil

import pytest

import embedding
import runtimes
from harness import attach, compile_program, folded, mprof, run, summary

REPEATS = 3
LITERAL = "[a literal]"
AMBIGUOUS = "[ambiguous: built in several places]"
EARLIER = "[built before recording began, or by native code]"
UNSEEN = "[not seen being built]"


@pytest.fixture(autouse=True)
def game_data():
    os.makedirs("Data/Maps")
    for name in [f"Maps/Level{level}.txt" for level in range(1, 10)] + ["Été.txt"]:
        pathlib.Path("Data", name).touch()


def record(command, *arguments, options=(), **run_options):
    return mprof("record", "-q", "-e", "path", "-o", "r.mprof", *options, "--", *command,
                 compile_program("WindowsPaths"), *arguments, **run_options)


def accesses():
    """The report's rows, with paths from the working folder and methods by their bare names."""
    rows = summary("r.mprof", "-e", "path", "--rows", 1000)["path"].get("paths", [])
    for row in rows:
        for key in ("asked", "existing"):
            row[key] = row[key].removeprefix(os.getcwd() + "/")
        for key in ("used_by", "built_by"):
            row[key] = row[key] if row[key].startswith("[") else row[key].split(" ")[0]
    return rows


def counts(*keys):
    found = collections.Counter()
    for row in accesses():
        found[tuple(row[key] for key in keys)] += row["value"]
    return found


def wrong_paths():
    """What the `calls` scenario asks for, and what it means."""
    on_drive = "C:" + os.path.abspath("Data/Maps/Level3.txt").replace("/", "\\")
    return {"data/maps/level1.txt": "Data/Maps/Level1.txt",
            "Data\\Maps\\Level2.txt": "Data/Maps/Level2.txt",
            on_drive: "Data/Maps/Level3.txt",
            "Data/Maps/LEVEL4.txt": "Data/Maps/Level4.txt",
            "Data/MAPS/Level5.txt": "Data/Maps/Level5.txt",
            "data\\Maps": "Data/Maps",
            "Data/maps": "Data/Maps",
            "DATA": "Data",
            "Data/éTÉ.txt": "Data/Été.txt"}


@embedding.on(*embedding.MAIN_HOSTS)
def test_each_call_that_fails_for_its_spelling_counts_once(host):
    record(embedding.command(host), "calls")
    assert counts("asked", "existing", "result") == \
        {(asked, existing, "failed"): REPEATS for asked, existing in wrong_paths().items()}


@runtimes.on(runtimes.V5_14)
def test_accesses_that_iomap_repairs_are_told_apart(runtime):
    record([runtime.mono], "calls", env={**os.environ, "MONO_IOMAP": "all"})
    assert os.path.exists("Data/saved.txt"), "the runtime did repair the paths"
    found = counts("existing", "result")
    for level in range(1, 6):
        assert found.pop((f"Data/Maps/Level{level}.txt", "remapped")) == REPEATS
    assert found.pop(("Data/Maps", "remapped")) == 2 * REPEATS
    assert found.pop(("Data", "remapped"), 0) + found.pop(("Data/saved.txt", "remapped"), 0) == \
        REPEATS
    assert found == {("Data/Été.txt", "failed"): REPEATS}, "MONO_IOMAP knows only ASCII"


def check_origins():
    assert counts("existing", "used_by", "built_by") == {
        ("Data/Maps/Level1.txt", "Game:Check", "Settings:Load"): 1,
        ("Data/Maps/Level1.txt", "Game:Read", "Settings:Load"): 1,
        ("Data/Maps/Level2.txt", "Game:Read", "Settings:Rooted"): 1,
        ("Data/Maps/Level3.txt", "Game:Read", "Settings:Roundabout"): 1,
        ("Data/Maps/Level4.txt", "Game:Read", LITERAL): 1,
        ("Data/Maps/Level5.txt", "Game:Read", AMBIGUOUS): 1,
        ("Data/Maps/Level6.txt", "Game:Read", "[built by the runtime]"): 1,
        ("Data/Maps/Level7.txt", "Game:Read", "Settings:Load"): 1,
    }


@runtimes.on(*runtimes.WITH_EVENTS)
def test_a_path_kept_across_a_collection_names_its_builder_and_its_user(runtime):
    result = record([runtime.mono], "origins", "data/maps/level6.txt")
    assert "MONO_GC_DEBUG" not in result.stdout + result.stderr, "the runtime takes the option"
    check_origins()
    kept = next(row for row in accesses() if row["used_by"] == "Game:Check")
    assert any(frame.startswith("WindowsPaths:Origins") for frame in kept["built_stack"])


@runtimes.on(runtimes.V5_14)
def test_builders_are_found_under_iomap(runtime):
    record([runtime.mono], "origins", "data/maps/level6.txt",
           env={**os.environ, "MONO_IOMAP": "all"})
    check_origins()


def test_builders_are_found_with_the_probes_of_older_kernels(runtime):
    record([runtime.mono], "origins", "data/maps/level6.txt", options=["--perf-uprobes"])
    check_origins()


def test_a_users_own_helpers_can_be_looked_past(runtime):
    record([runtime.mono], "origins", "data/maps/level6.txt")
    rows = summary("r.mprof", "-e", "path", "--library", "Settings:*", "--library", "Game:*")
    rooted = next(row for row in rows["path"]["paths"] if row["existing"].endswith("Level2.txt"))
    assert rooted["used_by"].startswith("WindowsPaths:Origins")
    assert rooted["built_by"].startswith("WindowsPaths:Origins")


def attached(start, command, **options):
    process = start(*command, compile_program("WindowsPaths"), "attached", **options)
    recorder = attach(start, process.pid, "-e", "path")
    print(file=process.stdin, flush=True)
    assert recorder.wait() == 0
    return dict(counts("existing", "built_by").keys())


@embedding.on(*embedding.MAIN_HOSTS)
def test_attaching_tells_earlier_strings_from_later_ones(host, start):
    environment = {**os.environ, "MONO_GC_DEBUG": "no-managed-allocator"}
    assert attached(start, embedding.command(host),
                    env=environment if host == runtimes.V6_12 else None) == \
        {"Data/Maps/Level1.txt": EARLIER, "Data/Maps/Level2.txt": "Settings:Load"}


@runtimes.on(runtimes.V6_12)
def test_strings_that_bypass_the_probe_are_not_called_old(runtime, start):
    builders = attached(start, [runtime.mono])
    assert builders["Data/Maps/Level1.txt"] == UNSEEN
    assert builders["Data/Maps/Level2.txt"] in (UNSEEN, "Settings:Load")
    assert "MONO_GC_DEBUG=no-managed-allocator" in mprof("report", "r.mprof").stdout


@runtimes.on(runtimes.V4_8)
def test_a_runtime_without_probe_sites_still_has_its_accesses_reported(runtime):
    record([runtime.mono], "check", "data")
    assert counts("existing", "built_by") == {("Data", UNSEEN): 1}
    assert "where paths were built is unknown" in mprof("report", "r.mprof").stdout


def test_a_users_own_collector_options_are_kept():
    shown = mprof("record", "-q", "-e", "path", "--", "printenv", "MONO_GC_DEBUG",
                  env={**os.environ, "MONO_GC_DEBUG": "clear-at-gc"})
    assert shown.stdout == "clear-at-gc,no-managed-allocator\n"


def test_other_strings_never_reach_the_recording(runtime):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    record([runtime.mono], "origins", "data/maps/level6.txt")
    stored = pathlib.Path("r.mprof").read_bytes()
    pathlib.Path("frames.zst").write_bytes(stored[stored.index(b"\x28\xb5\x2f\xfd"):])
    run("zstd", "-qd", "frames.zst")
    contents = pathlib.Path("frames").read_bytes()
    assert b"level1.TXT" in contents
    for text in ("q" * 20, "absent"):
        assert text.encode() not in contents and text.encode("utf-16-le") not in contents


def test_a_flood_of_strings_costs_no_memory_and_spares_a_windows_path(runtime):
    def memory_after(strings):
        record([runtime.mono], "churn", strings)
        assert counts("built_by") == {("Settings:Load",): 1}
        return summary("r.mprof")["profiler"]["memory_bytes"]

    assert memory_after(150000) < memory_after(10000) + (2 << 20)


def test_builders_and_open_files_outlive_the_recorders_tables(runtime):
    record([runtime.mono], "outlive", options=["-e", "path,file"])
    assert counts("built_by") == {("Settings:Load",): 1}
    kept = [stack for stack in folded("r.mprof", "-e", "file", "--threads")
            if stack[-1] == os.path.abspath("kept")]
    assert len(kept) == 1 and "Opener" in kept[0][0]
    assert "System.IO.File:Create (string)_[j]" in kept[0]


def test_paths_are_looked_up_as_the_target_sees_them(runtime):
    os.mkdir("hidden")
    pathlib.Path("hidden/Outside.txt").touch()
    os.mkfifo("Data/Pipe")
    os.symlink("Loop", "Data/Loop")
    os.symlink(os.path.abspath("hidden"), "Link")
    os.makedirs("data/maps")
    cover = 'mount -t tmpfs none hidden && touch hidden/Inside.txt && exec "$@"'
    record(["unshare", "--mount", "sh", "-c", cover, "sh", runtime.mono], "check",
           "hidden/outside.txt", "link/outside.txt", "link/inside.txt", "data/pipe", "data/loop",
           "data/maps/level1.txt")
    assert set(counts("asked", "existing")) == {
        ("link/inside.txt", "Link/Inside.txt"), ("data/pipe", "Data/Pipe"),
        ("data/maps/level1.txt", "Data/Maps/Level1.txt")}
