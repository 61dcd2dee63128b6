"""The lock event, against a program that times its own waits."""
import time

import pytest

import embedding
import runtimes
from harness import TIMEOUT, attach, compile_program, facts, folded, mprof, stop, summary

# So that a convoy is one on a slow or busy machine too.
LOW_RATE = ["--lock-probe-rate", 500]


def record(*mode, host=runtimes.SGEN, options=()):
    return facts(mprof("record", "-e", "lock", *options, "-o", "lock.mprof", "--",
                       *embedding.command(host), compile_program("Contention"), *mode).stdout)


def report():
    return summary("lock.mprof")


def waits(data):
    return {row["label"]: row for row in data["lock"]["waits"]}


def first(row, field):
    return row[field][0]["name"].split(" ")[0]


def assert_queue_is_right(rows, truth):
    assert rows["Ledger"]["value"] / 1000 == pytest.approx(truth["ledger_us"], rel=0.05)
    assert rows["Journal"]["value"] / 1000 == pytest.approx(truth["journal_us"], rel=0.05)
    assert rows["Ledger"]["name"] == "Contention:ReadLedger ()"
    assert rows["Journal"]["name"] == "Contention:TryJournal ()"
    # Two of every three readers are woken by another reader, who is not to blame.
    assert first(rows["Ledger"], "owners") == "auditor"
    assert first(rows["Ledger"], "holders") == "Contention:AuditLedger"
    assert rows["Ledger"]["holders"][0]["percent"] > 80


@pytest.mark.timing
@embedding.on(*runtimes.WITH_EVENTS, embedding.BOEHM_LIBRARY)
def test_waits_have_their_time_count_class_owner_and_holder(host):
    truth = record("queue", 8, host=host)
    data = report()
    rows = waits(data)
    assert_queue_is_right(rows, truth)
    assert (rows["Ledger"]["count"], rows["Journal"]["count"]) == (24, 8)
    assert first(rows["Journal"], "owners") == "auditor"
    assert data["lock"]["estimated_from"] == 0
    assert ("Contention:ReadLedger ()_[j]", "Ledger") in \
        {stack[-2:] for stack in folded("lock.mprof", "-e", "lock")}


@pytest.mark.timing
def test_perf_uprobes_see_the_same():
    truth = record("queue", 4, options=["--perf-uprobes"])
    assert_queue_is_right(waits(report()), truth)


@pytest.mark.timing
def test_a_runtime_without_probe_sites_is_timed_in_the_kernel():
    truth = record("queue", 8, host=runtimes.V4_8)
    data = report()
    assert_queue_is_right(waits(data), truth)
    assert any("no probe sites" in note for note in data["recording"]["notes"])


@pytest.mark.timing
@embedding.on(*embedding.MAIN_HOSTS)
def test_a_convoy_is_sampled_and_hides_no_other_lock(host):
    truth = record("convoy", 20, host=host, options=LOW_RATE)
    data = report()
    rows = waits(data)
    assert any("too often to probe" in note for note in data["recording"]["notes"])
    assert 0 < rows["Turnstile"]["estimated_from"] < rows["Turnstile"]["count"]
    assert rows["Turnstile"]["value"] / 1000 == pytest.approx(truth["turnstile_us"], rel=0.05)
    assert first(rows["Turnstile"], "holders") == "Contention:Pass"
    assert_queue_is_right(rows, truth)


@pytest.mark.timing
def test_probes_return_after_a_convoy():
    record("convoy-then-inverted", options=LOW_RATE)
    data = report()
    assert any("too often to probe" in note for note in data["recording"]["notes"])
    assert data["inversion"]["value"] == 1


@embedding.on(*embedding.MAIN_HOSTS)
def test_an_inversion_that_did_not_deadlock_has_both_stacks(host):
    record("inverted", host=host)
    assert report()["inversion"]["value"] == 1
    text = mprof("report", "lock.mprof", "-e", "inversion").stdout
    for part in ("Contention:LedgerThenJournal", "Contention:JournalThenLedger", "forward",
                 "backward"):
        assert part in text


@pytest.mark.parametrize("mode", ["ordered", "gated"])
def test_safe_nesting_is_no_inversion(mode):
    record(mode)
    data = report()
    assert data["lock"]["count"] >= 2 and "inversion" not in data


@pytest.mark.timing
@pytest.mark.parametrize("ending", ["never", "released", "killed"])
@embedding.on(runtimes.SGEN, runtimes.V5_14, embedding.BOEHM_LIBRARY)
def test_a_wait_that_began_before_the_recording_is_counted(start, host, ending):
    target = start(*embedding.command(host), compile_program("Contention"), "stuck")
    recorder = attach(start, target.pid, "-e", "lock", output="lock.mprof")
    time.sleep(0.5)
    if ending == "killed":
        target.kill()
        assert recorder.wait(TIMEOUT) == 0
    else:
        if ending == "released":
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "released\n"
        stop(recorder)
    row = waits(report())["Ledger"]
    assert (row["count"], row["name"]) == (1, "Contention:ReadLedger ()")
    assert row["value"] == pytest.approx(report()["recording"]["duration_ns"], abs=0.2e9)
    assert first(row, "owners") == "keeper"
    text = mprof("report", "lock.mprof", "-e", "lock").stdout
    assert "Contention:Main" in text[text.index(" holder "):]
