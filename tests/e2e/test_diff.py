"""Comparing two recordings, and merging several."""
import random

import pytest

from harness import folded, mprof, weight
from synthetic import (MAIN, MS, PRICE, RENDER, SECOND, SERVE, START, Recording, by_name, shop,
                       summary)


def busy(path, samples, **info):
    made = Recording(**info)
    for method, times in samples.items():
        made.add("cpu", [MAIN, method], times=times, step=MS)
    return made.save(path)


def diff(*arguments):
    return summary(*arguments, command="diff")


def test_changes_are_ranked_with_noise_apart():
    old = busy("old.mprof", {PRICE: 100, RENDER: 400, SERVE: 300})
    new = busy("new.mprof", {PRICE: 500, RENDER: 410, SERVE: 100})
    cpu = diff(old, new)["cpu"]
    assert [(row["name"], row["change"]) for row in cpu["sites"]] == [(PRICE, 400), (SERVE, -200)]
    assert by_name(cpu["sites_noise"], "change") == {RENDER: 10}
    assert f"+400 +400.0% 100 500 {PRICE}" in " ".join(mprof("diff", old, new).stdout.split())


def test_duration_and_frequency_are_normalised_unless_absolute():
    old = busy("old.mprof", {PRICE: 100}, duration=5 * SECOND, frequency=50)
    new = busy("new.mprof", {PRICE: 400, RENDER: 7})
    assert not diff(old, new)["cpu"]["sites"]
    assert mprof("diff", old, new, "--folded").stdout.splitlines() == \
        [f"{MAIN}_[j];{PRICE}_[j] 400 400", f"{MAIN}_[j];{RENDER}_[j] 0 7"]
    assert by_name(diff(old, new, "--absolute")["cpu"]["sites"], "old") == {PRICE: 200}


def test_two_draws_from_one_program_show_almost_no_change():
    dice = random.Random(1)
    methods = [f"A:M{index} ()" for index in range(200)]
    paths = []
    for name in ("old.mprof", "new.mprof"):
        drawn = dice.choices(methods, range(1, 201), k=5000)
        paths.append(busy(name, {method: drawn.count(method) for method in methods}))
    assert len(diff(*paths)["cpu"]["sites"]) <= 2


@pytest.mark.parametrize("event", ["alloc", "lock", "gc", "exception", "wall", "file", "path"])
def test_a_new_label_leads_in_every_event(event):
    old = shop(events=[event]).save("old.mprof")
    new = shop().add(event, [MAIN, RENDER], 500 * MS, 50, label="New").save("new.mprof")
    first = diff(old, new, "-e", event)[event]["labels"][0]
    assert (first["name"], first["old"], first["change"]) == ("New", 0, 25 * SECOND)


def test_coverage_diff_names_the_methods():
    old = Recording().add("coverage", [PRICE], 1).add("coverage", [RENDER], 0).save("old.mprof")
    new = Recording().add("coverage", [PRICE], 0).add("coverage", [RENDER], 1).save("new.mprof")
    coverage = diff(old, new)["coverage"]
    assert (coverage["gained"], coverage["lost"]) == ([{"name": RENDER}], [{"name": PRICE}])


def test_diff_needs_two_recordings_with_an_event_in_common():
    old, new = busy("old.mprof", {PRICE: 1}), Recording(events=["wall"]).save("new.mprof")
    assert "name two recordings" in mprof("diff", old, status=2).stderr
    assert "share no event" in mprof("diff", old, new, status=1).stderr
    assert "old.mprof: the recording has no wall" in \
        mprof("diff", old, new, "-e", "wall", status=1).stderr


def test_hosts_with_different_frequencies_merge_by_cpu_time():
    slow = busy("slow.mprof", {PRICE: 300}, frequency=30, host="web2", start=START + SECOND)
    fast = busy("fast.mprof", {RENDER: 1000})
    stacks = folded(slow, fast)
    assert (weight(stacks, PRICE), weight(stacks, RENDER)) == (1000, 1000)
    report = summary(slow, fast)
    assert (report["cpu"]["cpu_ns"], report["recording"]["duration_ns"]) == \
        (20 * SECOND, 11 * SECOND)
    assert by_name(report["recording"]["processes"], "hottest") == \
        {"app pid=100": RENDER, "app@web2 pid=100": PRICE}
    assert "taken at 30 Hz are scaled to 100 Hz" in report["recording"]["notes"][0]
    assert (report["profiler"]["taken"], report["profiler"]["reported"]) == (1300, 1300)


def test_successive_recordings_join_their_threads_and_close_the_gap():
    first = busy("first.mprof", {PRICE: 10})
    later = busy("later.mprof", {RENDER: 20}, start=START + 3600 * SECOND)
    report = summary(later, first)
    assert report["recording"]["duration_ns"] == 20 * SECOND
    assert [(row["value"], row["lifetime_ns"]) for row in report["cpu"]["threads"]] == \
        [(30, 20 * SECOND), (0, 20 * SECOND)]
    assert sum(folded(later, first, "--from", "10").values()) == 20
