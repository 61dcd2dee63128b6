"""Each format, read by the program that it is for, gives the totals of the summary."""
import base64
import collections
import json
import os
import pathlib
import re
import shutil
import xml.etree.ElementTree

import pytest

from browser import Browser
from harness import ROOT, TIMEOUT, mprof, run
from synthetic import (HOSTILE, MAIN, MS, PRICE, RENDER, SECOND, SERVE, Recording, by_name, frame,
                       hostile, shop, summary)


def pprof(recording, options, *pprof_options):
    mprof("report", recording, "-o", "out.pb.gz", *options)
    result = run("go", "tool", "pprof", *pprof_options, "out.pb.gz", errors="replace",
                 env=os.environ | {"HOME": os.getcwd()})
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("event, sample_type, unit, key", [
    ("cpu", "samples", "", "value"), ("cpu", "cpu", "ns", "cpu_ns"),
    ("alloc", "alloc_space", "B", "value"), ("alloc", "alloc_objects", "", "count"),
    ("lock", "delay", "ns", "value"), ("lock", "contentions", "", "count"),
    ("gc", "gc", "ns", "value"), ("jit", "jit", "ns", "value"),
    ("exception", "exception", "", "value"),
])
def test_pprof_totals(event, sample_type, unit, key):
    path = shop().save()
    top = pprof(path, ["-e", event], "-top", f"-sample_index={sample_type}",
                f"-unit={unit or 'minimum'}")
    assert f"of {summary(path)[event][key]}{unit} total" in top


def test_pprof_has_names_lines_and_thread_labels():
    path = shop().save()
    assert f"300 30.00% {PRICE} /src/Cart.cs:12" in \
        pprof(path, [], "-top", "-lines", "-sample_index=samples")
    assert "accounting for 300," in \
        pprof(path, [], "-top", "-tagfocus=thread=Worker", "-sample_index=samples")
    top = pprof(hostile().save(), [], "-top")
    assert all(name in top for name in HOSTILE[:4]) and "\x1b" not in top


@pytest.fixture(scope="module")
def speedscope():
    folder = ROOT / "build/speedscope"
    if not (folder / "node_modules/speedscope").exists():
        shutil.copytree(ROOT / "tests/e2e/speedscope", folder, dirs_exist_ok=True)
        run("npm", "install", "--ignore-scripts", cwd=folder)
    return folder / "node_modules/speedscope/dist/release/index.html"


@pytest.fixture
def browser():
    with Browser().driver as driver:
        driver.implicitly_wait(TIMEOUT)
        yield driver


def speedscope_table(browser, page, recording, *options):
    """The total and self weight of each frame, as speedscope's sandwich view lists them."""
    mprof("report", recording, "-o", "out.speedscope.json", *options)
    data = base64.b64encode(pathlib.Path("out.speedscope.json").read_bytes()).decode()
    script = pathlib.Path("load.js").resolve()
    script.write_text(f'speedscope.loadFileFromBase64("out.speedscope.json", "{data}")')
    browser.get("about:blank")
    browser.get(f"file://{page}#localProfilePath={script}&view=sandwich")
    rows = browser.find_elements("xpath", "//tr[td[3]]")
    cells = ([cell.text for cell in row.find_elements("tag name", "td")] for row in rows)
    return {name.strip(): (total.split(" (")[0], own.split(" (")[0]) for total, own, name in cells}


def test_speedscope_shows_the_same_weights(browser, speedscope):
    path = shop().save()
    table = speedscope_table(browser, speedscope, path)
    for row in summary(path)["cpu"]["total"]:
        assert table[row["name"]] == (str(row["total"]), str(row["self"]))
    assert speedscope_table(browser, speedscope, path, "-e", "alloc")["Shop.Item"][0] == "10.00 MB"
    assert set(HOSTILE[:4]) < speedscope_table(browser, speedscope, hostile().save()).keys()


def test_speedscope_has_each_thread_in_order_of_time():
    made = Recording().add("cpu", [PRICE], time=SECOND).add("cpu", [MAIN], times=2)
    document = json.loads(mprof("report", made.add("cpu", [RENDER], thread=2).save(),
                                "--format", "speedscope").stdout)
    names = [each["name"] for each in document["shared"]["frames"]]
    assert {each["name"]: [(names[leaf], n) for (leaf,), n in zip(each["samples"], each["weights"])]
            for each in document["profiles"][1:]} == \
        {"Main tid=100": [(MAIN, 2), (PRICE, 1)], "Worker tid=101": [(RENDER, 1)]}


def trace_events(recording):
    """Checks what the Trace Event Format asks of each phase, and that slices on a track nest."""
    events = json.loads(mprof("report", recording, "--format", "trace").stdout)["traceEvents"]
    tracks = collections.defaultdict(list)
    for event in events:
        assert event["ph"] in "XiCM" and isinstance(event["name"], str) and event["ts"] >= 0
        assert isinstance(event["pid"], int) and isinstance(event["tid"], int)
        if event["ph"] == "C":
            assert all(isinstance(value, (int, float)) for value in event["args"].values())
        if event["ph"] == "X":
            start = round(event["ts"] * 1000)
            tracks[event["pid"], event["tid"]].append((start, start + round(event["dur"] * 1000)))
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    assert tracks.keys() <= named
    for slices in tracks.values():
        enclosing = []
        for start, end in sorted(slices, key=lambda each: (each[0], -each[1])):
            enclosing = [outer for outer in enclosing if outer > start]
            assert start <= end <= min(enclosing, default=end)
            enclosing.append(end)
    return events


def test_trace_has_a_track_for_each_event_with_its_total():
    path = shop().save()
    events, report = trace_events(path), summary(path)
    for name in ("cpu", "gc", "jit", "lock", "exception"):
        own = [event for event in events if event["cat"] == name]
        assert sum(event["args"]["value"] for event in own) == report[name]["value"]
        if report[name]["unit"] == "nanoseconds":
            assert sum(event["dur"] for event in own) * 1000 == pytest.approx(report[name]["value"])
    rates = [event for event in events if event["ph"] == "C"]
    assert sum(event["args"]["bytes/s"] * (following["ts"] - event["ts"]) / 1e6
               for event, following in zip(rates, rates[1:])) == pytest.approx(40 << 20)
    assert [event["dur"] for event in events if event["cat"] == "thread"] == [10e6, 10e6]
    assert {event["name"] for event in trace_events(hostile().save())} > set(HOSTILE)


def checked_xml(recording):
    mprof("report", recording, "-o", "out.xml")
    run("xmllint", "--noout", "--schema", ROOT / "reports/profile.xsd", "out.xml")
    return xml.etree.ElementTree.parse("out.xml").getroot()


def test_xml_has_time_and_allocation_by_method():
    root = checked_xml(shop().add("calls", [MAIN, SERVE, frame(PRICE, "cart")], 8000).save())
    assert root.attrib == {"methods": "2", "total": "0.009000"}
    assert root.find("slowest").attrib == {"name": SERVE, "time": "0.007000"}
    assert [time.attrib for time in root.findall("time")] == \
        [{"calls": "1000", "counts": "samples"}, {"calls": "8000", "counts": "calls"}]
    sampled, counted = root.findall(f"time/method[@name='{PRICE}']")
    assert [float(sampled.get(key)) for key in ("count", "time", "total")] == [400, 10, 4000]
    assert [float(counted.get(key)) for key in ("count", "time", "total")] == [8000, 0.5, 4000]
    assert sampled.find("caller").attrib == {"count": "400", "name": SERVE, "percent": "100.00"}
    assert float(root.find("allocation").get("mem")) == 40 * 1024
    assert root.find(f"allocation/method[@name='{RENDER}']/alloc").attrib == \
        {"count": "10000", "mem": "30720.000", "name": "System.Byte[]"}
    assert root.find("section[@key='lock']").get("value") == str(40 * MS)


def test_awkward_names_survive_xml_and_json():
    path = hostile().save()
    assert set(HOSTILE[:4]) < {method.get("name") for method in checked_xml(path).iter("method")}
    assert by_name(summary(path)["alloc"]["labels"]).keys() == set(HOSTILE)
    assert mprof("report", path, "--format", "json").stdout.isascii()


def test_genhtml_counts_the_methods_that_ran():
    source = pathlib.Path("Cart.cs").resolve()
    source.write_text("// line\n" * 9)
    made = Recording()
    for name, line, ran in (("Cart:Add (int,int)", 2, 1), ("Cart:Add (int,long)", 4, 0),
                            ("Cart:<script>b__0 ()", 4, 1), ("Till:Open ()", 8, 0),
                            ("Cart:Add (int,int)", 2, 0)):
        made.add("coverage", [frame(name, file=str(source), line=line)], ran)
    coverage = summary(made.save())["coverage"]
    assert (coverage["value"], coverage["count"]) == (2, 4)
    assert by_name(coverage["classes"]) == {"Cart": 2, "Till": 0}
    mprof("report", "-o", "out.info")
    result = run("genhtml", "-o", "site", "out.info")
    assert re.search(r"2 of 3 lines.*2 of 4 functions", result.stdout, re.S) and not result.stderr
    assert not any("<script>" in page.read_text() for page in pathlib.Path("site").rglob("*.html"))


def test_lcov_without_lines_says_how_to_get_them():
    path = Recording().add("coverage", [MAIN]).save()
    assert "compile with -debug" in mprof("report", path, "-o", "out.info", status=1).stderr
    some = Recording().add("coverage", [MAIN]).add("coverage", [frame(PRICE, file="a", line=1)])
    assert "1 of 2 methods have no source line" in \
        mprof("report", some.save(), "-o", "out.info").stderr
