"""The recording as a file: old, cut short, piped and large."""
import json
import pathlib
import subprocess

from harness import MPROF, ROOT, folded, mprof, run, weight
from synthetic import by_name, shop, summary

# A real recording of two threads that allocate, throw and share one lock. Never record it anew:
# it stands for the files that users keep.
VERSION_1 = ROOT / "tests/recordings/version-1.mprof"


def test_version_1_still_reads():
    report = summary(VERSION_1)
    assert (report["recording"]["application"], report["recording"]["notes"]) == ("Shop", [])
    assert [report[event]["count"] for event in ("alloc", "gc", "lock", "jit")] == \
        [961469, 8, 116, 135]
    assert report["profiler"]["taken"] == report["profiler"]["reported"] == 483
    assert sum(by_name(report["exception"]["labels"]).values()) == 23
    waits = folded(VERSION_1, "-e", "lock", "--by", "line")
    assert weight(waits, "Shop.App:Reserve () Shop.cs:7") == 531250


def test_standard_tools_open_a_recording():
    decoded = run("sh", "-c", f"zstd -dc {VERSION_1} | protoc-c --decode mprof.Chunk "
                  "reports/recording.proto", cwd=ROOT).stdout
    assert 'strings: "Shop.Stock"' in decoded and "last: true" in decoded


def large(path, samples, stacks):
    with open(path, "wb") as file:
        subprocess.run([ROOT / "build/tools/large_recording", str(samples), str(stacks)],
                       stdout=file, check=True)
    return pathlib.Path(path)


def test_every_format_says_when_a_recording_is_cut_short():
    whole = large("whole.mprof", 40000, 100).read_bytes()
    pathlib.Path("cut.mprof").write_bytes(whole[:len(whole) * 9 // 10])
    for name in ("text", "json", "xml", "folded", "speedscope", "trace", "pprof"):
        result = mprof("report", "cut.mprof", "--format", name, errors="replace")
        assert "cut.mprof is cut short: this report covers its first 2.0 s" in \
            result.stderr + result.stdout
    assert sum(folded("cut.mprof").values()) == 2 * 16 * 999 + 1


def test_a_recording_can_come_through_a_pipe():
    path = shop().save()
    assert run("sh", "-c", f"cat {path} | {MPROF} report /dev/stdin").stdout == \
        mprof("report", path).stdout


def test_totals_agree_on_many_stacks():
    path = large("large.mprof", 30000, 3000)
    stacks, report = folded(path), summary(path)
    assert sum(stacks.values()) == report["cpu"]["value"] == 30000
    assert sum(folded(path, "--threads", "--by", "line").values()) == 30000
    for row in report["cpu"]["total"][:10]:
        assert row["total"] == weight(stacks, row["name"])
    profiles = json.loads(mprof("report", path, "--format", "speedscope").stdout)["profiles"]
    assert sum(profiles[0]["weights"]) == sum(each["endValue"] for each in profiles[1:]) == 30000
    assert sum(folded(path, "-e", "alloc").values()) == report["alloc"]["value"]
