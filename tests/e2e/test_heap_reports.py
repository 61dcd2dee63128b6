"""Finding a leak from snapshots, as docs/leaks.md does."""
import json
import pathlib

import pytest

import runtimes
from harness import compile_program, folded, mprof
from heaps import read_snapshot, take_snapshot, tell

HOLDER = "[static] Shop.Prices.Changed"
PATH = ["System.Action.m_target", "System.Delegate[]", "System.Action.delegates", HOLDER]


@pytest.fixture
def service(start, runtime):
    """A process that has leaked 100 sessions by old.mprof, and 500 more by new.mprof."""
    process = start(runtime.mono, compile_program("HeapService"))
    for requests, path in (100, "old.mprof"), (500, "new.mprof"):
        assert tell(process, f"serve {requests}") == "done"
        take_snapshot(process.pid, path=path)
    return process


def heap_section(*arguments):
    return json.loads(mprof(*arguments, "--format", "json").stdout)["heap"]


@runtimes.on(runtimes.SGEN, runtimes.V6_12, runtimes.V5_14)
def test_a_diff_puts_a_small_leak_and_its_holder_first_amid_churn(service):
    heap = heap_section("diff", "old.mprof", "new.mprof")
    suspect = heap["suspects"][0]
    assert (suspect["name"], suspect["count_change"]) == ("Shop.Session", 500)
    assert suspect["change"] == 500 * 112 and suspect["path"] == PATH
    assert heap["roots"][0]["name"] == HOLDER
    assert 0 < heap["change"] < heap["old"] / 20

    text = mprof("diff", "old.mprof", "new.mprof").stdout
    rows = [line for line in text.splitlines() if line.lstrip().startswith("+")]
    assert rows[0].endswith("Shop.Session")
    assert text.index(HOLDER) < text.index("System.Action\n")


def test_a_diff_of_a_snapshot_with_itself_shows_no_change(service):
    heap = heap_section("diff", "new.mprof", "new.mprof")
    assert heap["change"] == 0 and not heap["labels"] and not heap["suspects"]


def test_a_diff_with_a_snapshot_that_lists_no_objects_compares_only_memory(service):
    assert tell(service, "native 50") == "done"
    take_snapshot(service.pid, "--memory-only", path="split.mprof")
    heap = heap_section("diff", "new.mprof", "split.mprof")
    assert "labels" not in heap
    assert max(heap["memory"], key=lambda part: part["change"])["name"] == "other native"


def test_the_command_prints_what_report_prints_from_its_file(service):
    result = mprof("heap", "--pid", service.pid)
    [path] = pathlib.Path().glob("HeapService-*.mprof")
    assert path.name in result.stderr
    assert result.stdout == mprof("report", path, "-e", "heap").stdout
    assert "paused for" in result.stdout

    heap = heap_section("report", path, "-e", "heap")
    assert heap["labels"][0]["name"] == "System.Byte[]"
    assert heap["roots"][0]["name"] == "[static] Shop.HeapService.cache"
    assert heap["roots"][0]["value"] == 32 + 2000 * (8 + 24 + 4032)
    assert heap["paths"][0]["path"][0] == "Shop.Page.Body"
    assert [space["name"] for space in heap["spaces"]] == ["nursery", "major", "large objects"]


def test_folded_output_is_a_flame_graph_of_live_bytes(service):
    stacks = folded("new.mprof")
    assert stacks[(*reversed(PATH), "Shop.Session")] >= 599 * 112
    assert sum(stacks.values()) == sum(read_snapshot("new.mprof").figures["heap.live"].values())


@pytest.mark.parametrize("name", ["Shop.Session", "Session", "Shop.Se*n"])
def test_holders_of_a_class_are_found_by_name_or_pattern(service, name):
    heap = heap_section("report", "new.mprof", "--holders", name)
    assert [(row["name"], row["count"]) for row in heap["labels"]] == [("Shop.Session", 600)]
    assert heap["roots"][0]["name"] == HOLDER and heap["paths"][0]["path"] == PATH
    assert {stack[-1] for stack in folded("new.mprof", "--holders", name)} == {"Shop.Session"}


def test_holders_prefers_an_exact_name_and_says_when_nothing_matches(service):
    heap = heap_section("report", "new.mprof", "--holders", "Page")
    assert [row["name"] for row in heap["labels"]] == ["Shop.Page"]
    assert "matches 'Basket'" in mprof("report", "new.mprof", "--holders", "Basket").stdout


def test_wrong_use_is_explained_and_leaves_no_file(start):
    assert "--pid" in mprof("heap", status=2).stderr
    message = mprof("heap", "--pid", start("sleep", 60, ready=None).pid, status=1).stderr
    assert "Mono" in message and message.count("\n") == 1
    assert not list(pathlib.Path().iterdir())
