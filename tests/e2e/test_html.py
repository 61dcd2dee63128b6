"""The HTML report, in Chromium."""
import collections
import pathlib
import re
import subprocess

import pytest
from selenium.webdriver import Keys

from browser import Browser
from harness import ROOT, compile_program, folded, mprof
from synthetic import (ESTIMATED, HOSTILE, IDLE, MAIN, MS, PRICE, RENDER, SECOND, SERVE, Recording,
                       hostile, shop, summary)


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.complaints() == []


def show(page, recording, choices="", *options):
    mprof("report", recording, "-o", "report.html", *options)
    page.open("report.html", choices)


def table(page, selector="#breakdown-table"):
    return {row[0]: row[1:] for row in page.rows(selector)}


def detail(page, title):
    return {name: cells[1] for name, cells in table(page, f'[aria-label="{title}"]').items()}


def number(text):
    return int(text.split()[0].replace(",", ""))


def tabs(page):
    return page.driver.execute_script(
        "return [...document.querySelectorAll('#tabs button')].map(tab => tab.value)")


def assert_totals_match_the_text(page, recording, *options):
    text = mprof("report", recording, *options).stdout
    titles = page.text("#tabs").splitlines()[1:]
    assert titles
    for title in titles:
        page.click("#tabs button", title)
        amount = re.match(r"~?[\d.,]+( [KMG]?B| [num]?s\b)?", page.text("#event-total"))[0]
        facts = re.search(rf"^{title}:(.*?)(\n\n|\Z)", text, re.M | re.S)[1]
        assert f" {amount}" in facts or (amount.startswith("0") and "none" in facts), title


def test_the_summary_leads_with_the_findings_of_the_text_report(page):
    show(page, shop(notices=["the perf map is stale"]).save())
    text = " ".join(mprof("report", "test.mprof").stdout.split())
    assert page.text("#notices") == "the perf map is stale"
    assert "1,000 samples" in page.text('.card[aria-label="CPU"] h2')
    cells = [row for row in page.rows("#summary") if len(row) > 2]
    assert len(cells) > 10
    assert [row for row in cells if " ".join(" ".join(row).split()) not in text] == []
    page.click(".card td button", PRICE)
    assert page.text("#search-total") == "400 samples (40.0%) in matches"


def test_totals_equal_the_text_reports(page):
    show(page, shop().save())
    assert tabs(page) == ["summary", "cpu", "alloc", "lock", "gc", "jit", "exception"]
    assert_totals_match_the_text(page, "test.mprof")


def test_a_real_recording_has_its_totals_lines_and_threads(page, runtime, start):
    server = start(runtime.mono, compile_program("GameServer", "-debug"), "Network", 500)
    mprof("record", "--pid", server.pid, "--duration", 3, "-o", "game.mprof")
    show(page, "game.mprof")
    assert_totals_match_the_text(page, "game.mprof")
    assert {"GC pauses", "Allocation", "Exceptions"} < set(page.text("#lane-titles").splitlines())
    page.open("report.html", "view=cpu&search=Storage:Serialize")
    lines = detail(page, "Hot lines")
    assert lines and all(re.fullmatch(r"GameServer\.cs:[78]\d", line) for line in lines)

    page.click("#lane-titles button", "Autosave")
    assert number(page.text("#event-total")) == \
        sum(folded("game.mprof", "--thread", "Autosave").values())


def test_methods_have_self_total_callers_callees_and_lines(page):
    show(page, shop().save(), "view=cpu")
    methods = table(page)
    assert list(methods)[:3] == [PRICE, RENDER, "copy_page"]
    assert methods[RENDER] == ["30.0%", "300", "55.0%", "550"], "recursion counts once"
    assert detail(page, "Hot lines") == {"Cart.cs:12": "300", "Cart.cs:20": "100"}
    page.click("#breakdown-table tr", RENDER)
    assert detail(page, "Callers") == {"start_thread": "300", SERVE: "250"}
    page.click('[aria-label="Callers"] tr', SERVE)
    assert detail(page, "Callees") == {PRICE: "400", RENDER: "250",
                                       "[trampoline imt] IShape:Area ()": "50"}


def test_tables_sort_both_ways(page):
    show(page, shop().save(), "view=cpu")
    page.click("#breakdown-table th button", "Total")
    assert set(list(table(page))[:3]) == {"main", MAIN, SERVE}
    page.press(Keys.ENTER)
    assert list(table(page))[0] == "[trampoline imt] IShape:Area ()"


@pytest.mark.parametrize("by", ["assembly", "class", "namespace", "line"])
def test_groups_equal_those_of_the_command_line(page, by):
    show(page, shop().save(), f"view=cpu&table={by}")
    expected = collections.Counter()
    for stack, samples in folded("test.mprof", "--by", by).items():
        expected[re.sub(r"_\[[jk]]$", "", stack[-1])] += samples
    assert {name: number(row[1]) for name, row in table(page).items() if row[1] != "0"} == expected


def test_a_range_filters_everything_as_from_and_to_do(page):
    show(page, shop().save())
    page.drag_timeline(0.33, 0.62)
    start, end = (page.find(box).get_property("value") for box in ("#from", "#to"))
    assert (float(start), float(end)) == pytest.approx((3.3, 6.2), abs=0.03)
    expected = summary("test.mprof", "--from", start, "--to", end)
    assert number(page.text('.card[aria-label="CPU"] .figure')) == expected["cpu"]["value"] < 300
    assert list(table(page, '.card[aria-label="Allocations"]')) == ["Shop.Item"]
    assert list(table(page, '.card[aria-label="CPU"]')) == [RENDER, PRICE], "not the kernel's leaf"
    assert_totals_match_the_text(page, "test.mprof", "--from", start, "--to", end)
    page.driver.refresh()
    assert page.find("#from").get_property("value") == start, "the address keeps the choice"


def test_a_range_within_a_pause_says_that_one_was_under_way(page):
    show(page, shop().save(), f"view=gc&from={8050 * MS}&to={8150 * MS}")
    assert "100 ms more began before the range" in page.text("#event-context")


def test_the_timeline_has_a_lane_for_each_thread_and_event(page):
    show(page, shop().save())
    assert page.text("#lane-titles").splitlines() == [
        "Main tid=100", "Worker tid=101", "GC pauses", "JIT", "Lock waits", "Allocation",
        "Exceptions"]
    assert page.lane(0.15, 1)[1].startswith("1") and page.lane(0.5, 1)[1].startswith("0.00 cores")
    assert page.lane(0.81, 2)[1].startswith("200 ms at 8.")


def test_the_flame_graph_zooms_inverts_and_colours_by_kind(page):
    show(page, shop().save(), "view=cpu")
    assert page.box(0.2, 4) == [PRICE, "400 samples, 40.0% of all"]
    kinds = [(0.2, 4), (0.5, 5), (0.5, 6), (0.5, 7), (0.67, 4)]
    assert len({tuple(round(part, -1) for part in page.colour(*box)) for box in kinds}) == 5
    page.click_box(0.5, 4)
    assert page.box(0.02, 7) == page.box(0.98, 7) == ["copy_page", "250 samples, 25.0% of all"]
    page.click("#inverted button", "Inverted")
    assert [page.box(share, 1)[0] for share in (0.2, 0.5, 0.8)] == [PRICE, RENDER, "copy_page"]
    assert page.box(0.2, 2) == [SERVE, "400 samples, 40.0% of all"]


def test_keys_alone_reach_everything(page):
    show(page, shop().save())
    page.press("2", "f", *[Keys.DOWN] * 4, Keys.RIGHT, Keys.ENTER, Keys.DOWN)
    assert page.text("#flame-status").startswith("(wrapper managed-to-native) Io:Write () · 250")
    assert page.text("#details h3") == RENDER
    page.press(Keys.ESCAPE, "t", Keys.RIGHT, Keys.RIGHT)
    assert page.text("#event-total") == "40 samples"
    page.press(Keys.ESCAPE, "/", "cart*PRICE")
    assert page.text("#search-total") == "400 samples (40.0%) in matches"
    assert list(table(page)) == [PRICE]
    page.press(Keys.ESCAPE)
    assert len(table(page)) > 1


def test_light_and_dark(page):
    show(page, shop().save(), "view=cpu")
    light = page.find("body").value_of_css_property("background-color"), page.colour(0.2, 4)
    page.press("d")
    dark = page.find("body").value_of_css_property("background-color"), page.colour(0.2, 4)
    assert light[0] != dark[0] and sum(light[1]) > sum(dark[1])


def test_estimates_and_losses_are_labelled(page):
    losses = [{"event": "alloc", "reason": "ring buffer full", "count": 1234}]
    show(page, shop(losses=losses).save())
    assert ["1,234", "alloc", "ring buffer full"] in page.rows("#summary")
    page.click("#tabs button", "Allocations")
    assert page.text("#event-total") == "~40.0 MB"
    assert "estimated from 20 samples" in page.text("#event-context")
    assert "1,234 lost" in page.text("#event-context")
    assert table(page)[RENDER][:2] == ["75.0%", "~30.0 MB"], "the method is charged, not the class"
    page.click("#counts button", "Objects")
    assert page.text("#event-total") == "~15,000 objects"
    page.click("#breakdown-kind button", "Object class")
    assert detail(page, "Comes from") == {RENDER: "~10,000"}


def test_wall_time_is_cut_at_the_range_and_idle_time_is_set_apart(page):
    made = Recording().add("wall", [MAIN], 8 * SECOND, label="sleep")
    made.add("wall", ["pool"], 10 * SECOND, label="work", flags=IDLE, thread=2)
    show(page, made.save(), f"view=wall&from={7 * SECOND}&to={9 * SECOND}")
    assert page.text("#event-total") == "1.00 s elapsed"
    page.click("#idle button", "With idle")
    assert page.text("#event-total") == "3.00 s elapsed"


def test_a_heap_snapshot_shows_what_holds_what(page):
    root = ["[static] Cache.entries", "[Entry.payload]"]
    made = Recording(duration=0).add("heap", root, 3 << 20, label="System.Byte[]", count=3)
    show(page, made.add("heap", root[:1], 1 << 20, label="Entry").save(), "view=heap")
    assert not page.find("#timeline").is_displayed()
    assert [page.box(0.1, depth)[0] for depth in (1, 2, 3)] == [*root, "System.Byte[]"]
    assert page.text("#breakdown-kind").split() == ["Holder", "Object", "class"]


def test_hostile_names_stay_text(page):
    show(page, hostile().save())
    for view in tabs(page):
        page.open("report.html", f"view={view}&table=label")
        assert page.driver.execute_script("return document.scripts.length") == 2
        text = page.driver.execute_script("return document.querySelector('main').textContent")
        assert all(HOSTILE[index] in text for index in (0, 1, 3, 8)), view
        assert r"\x9b31m\u202eevil" in text and not re.search("[\x1b\x9b\u202e]", text)
    assert page.driver.title.startswith(HOSTILE[1])


def test_the_page_stands_alone_and_holds_nothing_that_was_filtered_out(page):
    show(page, shop().save(), "view=cpu", "--exclude", "Price")
    html = pathlib.Path("report.html").read_text()
    assert "Price" not in html and not re.search(r"https?:|\b(src|href)=|@import|url\(", html)
    assert "default-src 'none'" in html and page.text("#event-total") == "600 samples"


@pytest.mark.parametrize("options", [["--by", "thread"], ["--by", "class"], ["--threads"],
                                     ["--from", "2", "--to", "6"], ["-e", "lock"]], ids=" ".join)
def test_report_options_apply(page, options):
    show(page, shop().save(), "", *options)
    assert_totals_match_the_text(page, "test.mprof", *options)


def test_an_empty_recording_and_a_damaged_address_still_open(page):
    show(page, Recording(events=["cpu"]).save(), "view=cpu&thread=99&from=x&table=y&frames=z")
    assert page.text("#event-total") == "0 samples"


def test_any_of_thousands_of_threads_can_be_chosen(page):
    made = Recording(threads=[{"process": 1, "tid": tid, "name": "Job"} for tid in range(1, 5001)])
    for thread in range(1, 5001):
        made.add("cpu", [MAIN], thread=thread, time=thread * MS)
    show(page, made.save(), "view=cpu&table=thread&search=tid=4999")
    assert page.text("#lane-titles").endswith("4996 other threads")
    page.click("#breakdown-table tr", "Job tid=4999")
    assert page.text("#thread option:checked") == "Job tid=4999"
    assert number(page.text("#event-total")) == 1


def test_the_deepest_stack_can_be_scrolled_to(page):
    show(page, Recording().add("cpu", [MAIN] * 2047 + [PRICE]).save(), "view=cpu")
    page.press("f", *[Keys.DOWN] * 60)
    assert page.text("#flame-status").startswith(PRICE)


@pytest.mark.parametrize("samples, stacks", [(200_000, 100_000), (2_100_000, 100)])
def test_large_recordings_keep_their_totals(page, samples, stacks):
    with open("large.mprof", "wb") as file:
        subprocess.run([ROOT / "build/tools/large_recording", str(samples), str(stacks)],
                       stdout=file, check=True)
    show(page, "large.mprof", "view=cpu&inverted=true", "-e", "cpu")
    assert number(page.text("#event-total")) == samples
    page.drag_timeline(0.25, 0.75)
    assert number(page.text("#event-total")) == pytest.approx(samples / 2, rel=0.02)
    assert ("times rounded" in page.text("#event-context")) == (samples > 2_000_000)


def test_a_diff_is_red_for_more_blue_for_less_and_grey_for_noise(page):
    def made(path, duration, **methods):
        recording = Recording(duration=duration)
        for name, samples in methods.items():
            recording.add("cpu", [MAIN, f"A:{name} ()"], times=samples, step=MS)
        return recording.add("alloc", [MAIN], 1 << 20, label="X", flags=ESTIMATED).save(path)

    mprof("diff", made("old.mprof", 5 * SECOND, Grew=50, Same=150, Gone=100),
          made("new.mprof", 10 * SECOND, Grew=600, Same=310), "-o", "diff.html")
    page.open("diff.html")
    assert page.text("#event-total") == "600 → 910 samples"
    assert page.box(0.2, 2) == ["A:Grew ()", "100 → 600 samples", "+500 (+500.0%)"]
    assert page.box(0.6, 2)[2] == "+10 (+3.3%), within noise"
    assert page.box(0.95, 2) == ["A:Gone ()", "200 → 0 samples", "−200 (gone)"]
    grew, same, gone = (page.colour(share, 2) for share in (0.2, 0.6, 0.95))
    assert grew[0] > grew[2] + 100 and gone[2] > gone[0] + 100 and abs(same[0] - same[2]) < 30
    assert list(table(page))[:3] == ["A:Grew ()", "A:Gone ()", "A:Same ()"]
    changes = summary("old.mprof", "new.mprof", command="diff")["cpu"]["self"]
    assert [row["name"] for row in changes] == ["A:Grew ()", "A:Gone ()"], "the text agrees"
    page.click("#widths button", "New")
    assert page.box(0.95, 2)[0] == "A:Same ()"
