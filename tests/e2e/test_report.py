"""What `report` says of recordings whose every figure is known."""
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from harness import MPROF, folded, mprof, weight
from synthetic import (FINALIZED, IDLE, MAIN, MS, OPEN, PRICE, REMAPPED, RENDER, SECOND, SERVE,
                       Recording, by_name, frame, hostile, shop, summary)


def in_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    output = b""
    with subprocess.Popen([MPROF, *arguments], stdout=theirs), open(ours, "rb") as tty:
        os.close(theirs)
        with pytest.raises(OSError):
            while True:
                output += tty.read1()
    return output.decode().splitlines()


def test_folded_output_keeps_the_contract():
    path = shop().save()
    root = ("main", f"{MAIN}_[j]", f"{SERVE}_[j]")
    cpu = folded(path)
    assert cpu[(*root, f"{PRICE}_[j]")] == 400
    assert cpu[(*root, "[trampoline imt] IShape:Area ()")] == 50
    assert [stack[-2:] for stack in cpu if "write" in stack] == [("write", "copy_page_[k]")]
    assert folded(path, "-e", "alloc") == {(*root, f"{RENDER}_[j]", "System.Byte[]"): 30 << 20,
                                           (*root, f"{PRICE}_[j]", "Shop.Item"): 10 << 20}
    assert [(stack[-1], n) for stack, n in folded(path, "-e", "lock").items()] == \
        [("Shop.Stock", 40000)]
    assert folded(path, "-e", "exception") == {(*root, f"{PRICE}_[j]", "System.FormatException"): 7}


def test_short_waits_are_not_rounded_away():
    made = Recording()
    for index in range(100):
        made.add("lock", [f"A:M{index} ()"], 400, label="L")
    assert sum(folded(made.save()).values()) == 40


def test_summary_leads_with_the_findings_and_fits_two_screens():
    lost = [{"event": "cpu", "reason": "ring buffer full", "count": 5}]
    text = mprof("report", shop(losses=lost, profiler_cpu_ns=50 * MS).save()).stdout
    assert len(text.splitlines()) <= 100
    prose = " ".join(text.split())
    for expected in ("1,000 samples, about 10.0 s, 1.00 cores", f"40.0% 40.0% {PRICE} from {SERVE}",
                     "5.0% 50 imt", "~40.0 MB, ~15,000 objects", "estimates (~) from 20 samples",
                     f"40.0 ms 3 30.0 ms Shop.Stock {SERVE} held by Worker tid=101",
                     "100 collections", "7 100.0% System.FormatException", f"7.00 ms 900 B {SERVE}",
                     "1,005 1,000 5 cpu", "5 cpu ring buffer full", "50.0 ms of CPU"):
        assert expected in prose
    assert "(wrapper alloc)" not in text


def test_cpu_tables_count_recursion_once_and_blame_managed_code():
    cpu = summary(shop().save())["cpu"]
    assert by_name(cpu["total"], "total") == {MAIN: 700, SERVE: 700, RENDER: 550, PRICE: 400}
    assert by_name(cpu["responsible"]) == {RENDER: 550, PRICE: 400, SERVE: 50}
    assert by_name(cpu["self"], "callers")["copy_page [kernel]"] == \
        [{"name": RENDER, "percent": 100}]
    assert by_name(cpu["thread_names"]) == {"Main": 700, "Worker": 300}


def test_pause_percentiles_are_by_nearest_rank():
    gc = summary(shop().save())["gc"]
    assert (gc["count"], gc["p50_ns"], gc["p99_ns"], gc["longest_ns"]) == \
        (100, 5 * MS, 99 * MS // 10, 200 * MS)
    assert by_name(gc["generations"], "longest_ns") == {"major": 200 * MS, "nursery": 99 * MS // 10}


@pytest.mark.parametrize("by, leaves", [
    ("line", {f"{PRICE} Cart.cs:12_[j]": 300, f"{PRICE} Cart.cs:20_[j]": 100}),
    ("class", {"Shop.Cart_[j]": 400, "Shop.Web.Page_[j]": 300}),
    ("namespace", {"Shop_[j]": 400, "Shop.Web_[j]": 300}),
    ("assembly", {"cart_[j]": 400, "app_[j]": 300, "[trampolines]": 50}),
    ("thread", {"[Main tid=100]": 700, "[Worker tid=101]": 300}),
    ("process", {"[app pid=100]": 1000}),
])
def test_grouping(by, leaves):
    path = shop().save()
    stacks = folded(path, "--by", by)
    assert {leaf: sum(n for stack, n in stacks.items() if stack[-1] == leaf)
            for leaf in leaves} == leaves
    shown = by_name(summary(path, "--by", by)["cpu"]["self"], "self")
    assert all(shown[leaf.removesuffix("_[j]")] == n for leaf, n in leaves.items())


@pytest.mark.parametrize("options, samples", [
    ("--thread Work", 300), ("--thread 100", 700), ("--thread 10", 0),
    ("--thread Main --thread Worker", 1000), ("--process app", 1000), ("--process 7", 0),
    ("--include Cart", 400), ("--include Shop*Render", 550),
    ("--include Cart --include write", 650),
    ("--exclude Render", 450), ("--include Serve --exclude copy_page", 450),
    ("--from 3", 400), ("--to 500ms", 100), ("--from 3.5 --to 4.5 --thread Main", 100),
])
def test_filters(options, samples):
    path = shop().save()
    assert sum(folded(path, *options.split()).values()) == samples
    report = summary(path, *options.split())
    assert report["cpu"]["value"] == samples
    assert {row["event"]: row["reported"] for row in report["profiler"]["events"]}["cpu"] == 1000


def test_a_class_can_be_filtered_on_and_the_thread_made_the_root():
    stacks = folded(shop().save(), "-e", "alloc", "--include", "Byte[]", "--threads")
    assert [(stack[0], n) for stack, n in stacks.items()] == [("[Main tid=100]", 30 << 20)]


def test_bytes_behind_an_unknown_frame_are_blamed_on_no_method():
    made = Recording().add("alloc", ["[caller not sampled]"], 64, label="A")
    made.add("alloc", [MAIN, "[unknown]", "(wrapper alloc) object:Alloc ()"], 32, label="A")
    assert by_name(summary(made.save())["alloc"]["sites"]) == \
        {"[caller not sampled]": 64, "[unknown]": 32}


def test_wall_time_sets_idle_threads_apart_and_is_cut_to_a_range():
    made = Recording().add("wall", [MAIN, PRICE], SECOND, label="running")
    made.add("wall", [MAIN, PRICE], SECOND, label="waiting for a CPU", time=SECOND)
    made.add("wall", [MAIN, "System.Threading.Thread:Sleep (int)", "nanosleep"], 8 * SECOND,
             label="sleep", time=2 * SECOND)
    path = made.add("wall", ["pool"], 10 * SECOND, label="semaphore", flags=IDLE, thread=2).save()
    wall = summary(path)["wall"]
    assert by_name(wall["reasons"], "percent") == \
        {"sleep": 80, "running": 10, "waiting for a CPU": 10}
    assert (wall["queued_ns"], wall["blocked_ns"]) == (SECOND, 8 * SECOND)
    assert by_name(wall["sites"]) == {MAIN: 8 * SECOND, PRICE: 2 * SECOND}
    assert by_name(wall["threads"], "idle_ns") == {"Main tid=100": 0, "Worker tid=101": 10 * SECOND}
    stacks = folded(path, "--from", "1", "--to", "4")
    assert (weight(stacks, PRICE), weight(stacks, "Sleep")) == (10**6, 2 * 10**6)


def test_lock_report_shows_holders_and_inversions():
    made = shop().add("inversion", [MAIN, PRICE], label="Shop.Stock", detail="Shop.Till",
                      peer_thread=2, peer_stack=["start_thread", RENDER])
    prose = " ".join(mprof("report", made.save(), "-e", "lock").stdout.split())
    assert f"holder {RENDER} start_thread" in prose
    assert f"Shop.Till Shop.Stock Main tid=100 Worker tid=101 at {PRICE} {MAIN} " \
           f"reversed at {RENDER}" in prose
    assert "never contended" in prose and "samples" not in prose


def test_files_left_open_are_listed_by_the_method_that_opened_them():
    opening = ["System.IO.FileStream:.ctor (string)", "open64"]
    made = Recording().add("file", [MAIN, RENDER, *opening], times=3, label="/a", flags=OPEN)
    made.add("file", [MAIN, *opening], times=4, label="/b", extra=MS, peer_stack=[SERVE])
    made.add("file", [PRICE, *opening], label="/b", extra=MS, flags=FINALIZED)
    files = summary(made.add("file", [MAIN], label="/b", detail="ENOENT").save())["file"]
    assert (files["value"], files["closed"], files["failed"], files["open"]) == (9, 5, 1, 3)
    assert by_name(files["still_open"]) == {RENDER: 3}
    assert (files["finalized"], by_name(files["left_to_finalizer"])) == (1, {PRICE: 1})
    assert files["files"][0]["closers"] == [{"name": SERVE, "percent": 80}]
    assert [(row["result"], row["held_ns"]) for row in files["files"] if row["name"] == "/b"] == \
        [("ok", 5 * MS), ("ENOENT", 0)]


def test_path_is_blamed_on_the_first_frame_outside_the_libraries():
    built = [MAIN, PRICE, frame("Kit.Paths:Join ()", "kit"), frame("System.Uri:Make ()", "System"),
             "System.String:Concat (string,string)"]
    made = Recording().add("path", [RENDER, "System.IO.File:Open ()"], 4, label="Data\\A.txt",
                           detail="data/a.txt", peer_stack=built, flags=REMAPPED)
    path = made.add("path", [MAIN], label="B", detail="b", peer_stack=["[literal]"]).save()
    first, second = summary(path)["path"]["paths"]
    assert (first["asked"], first["existing"], first["value"], first["result"]) == \
        ("Data\\A.txt", "data/a.txt", 4, "remapped")
    assert (first["used_by"], first["built_by"]) == (RENDER, "Kit.Paths:Join ()")
    assert len(first["built_stack"]) == len(built) and second["built_by"] == "[literal]"
    assert summary(path, "--library", "kit")["path"]["paths"][0]["built_by"] == PRICE


def test_calls_are_listed_with_their_callers():
    made = Recording().add("calls", [MAIN, SERVE, PRICE], 75).add("calls", [MAIN, PRICE], 25)
    assert f"100 100.0% {PRICE} from {SERVE} (75%), {MAIN} (25%)" in \
        " ".join(mprof("report", made.save()).stdout.split())


def test_threads_are_listed_with_lifetime_and_cpu():
    threads = [{"process": 1, "tid": 1, "name": "Main"},
               {"process": 1, "tid": 2, "name": "Brief", "start": SECOND, "end": 3 * SECOND}]
    rows = summary(Recording(threads=threads).add("cpu", [MAIN], times=50).save())["cpu"]["threads"]
    assert [(row["tid"], row["cpu_ns"], row["lifetime_ns"]) for row in rows] == \
        [(1, 500 * MS, 10 * SECOND), (2, 0, 2 * SECOND)]


@pytest.mark.parametrize("columns", [50, 80, 132])
def test_text_fits_the_terminal(columns):
    long = "Very.Long.Namespace." * 8 + "Class:Method (" + "System.String," * 9 + "int)"
    made = shop().add("cpu", [long + "2", long], times=500)
    path = made.add("lock", [long], SECOND, label=long, peer_stack=[long]).save()
    for options in ([], ["-e", "cpu"], ["-e", "lock"], ["-e", "gc"], ["-e", "alloc"]):
        lines = in_terminal(columns, "report", path, *options)
        assert len(lines) > 5 and max(map(len, lines)) <= columns, "\n".join(lines)
    assert any("Class:Method (...)" in line for line in in_terminal(columns, "report", path))
    assert long in mprof("report", path).stdout


@pytest.mark.parametrize("event", [None, "cpu", "alloc", "lock", "gc", "jit", "exception", "wall",
                                   "file", "path", "coverage", "calls"])
def test_awkward_names_stay_text(event):
    path, options = hostile().save(), ["-e", event] if event else []
    controls = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202e]")
    for command in (["report", path], ["diff", path, path],
                    ["report", path, "--folded", "--threads"]):
        result = mprof(*command, *options)
        assert not controls.search(result.stdout + result.stderr)
    for stack in folded(path, "--threads", "-e", event or "cpu"):
        assert len(stack) in (3, 4) and not re.search(r" [\d.]+$", stack[-1])


def test_the_newest_recording_is_the_default():
    assert "there is no *.mprof in this folder" in mprof("report", status=1).stderr
    os.utime(shop().save("z-old.mprof"), (1, 1))
    Recording().add("exception", [MAIN], label="E").save("new.mprof")
    result = mprof("report", "--folded")
    assert (result.stdout, result.stderr) == (f"{MAIN}_[j];E 1\n", "mprof-bpf: reading new.mprof\n")


@pytest.mark.parametrize("options, status, message", [
    ("-e wall", 1, "the recording has no wall event; it has cpu, alloc"),
    ("-e fish", 2, "'fish' is not one of cpu, alloc"),
    ("--by colour", 2, "'colour' is not one of method"),
    ("--format pdf", 2, "'pdf' is not one of text, folded"),
    ("-o out.pdf", 2, "no format goes by the extension of out.pdf"),
    ("-o test.mprof", 2, "is the name of a recording"),
    ("--folded --format json", 2, "contradict"),
    ("--from 2 --to 1", 2, "--to must be later"),
    ("--from 11", 1, "past the end"),
    ("-o out.info", 1, "no coverage event"),
    ("-o /dev/full", 1, "No space left"),
    ("missing.mprof -o out.txt", 1, "cannot open missing.mprof"),
])
def test_a_mistake_gets_one_line_and_no_file(options, status, message):
    result = mprof("report", shop().save(), *options.split(), status=status)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert os.listdir() == ["test.mprof"]
