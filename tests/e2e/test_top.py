"""`top`, in a real terminal and through a pipe."""
import fcntl
import os
import pathlib
import re
import signal
import subprocess

import pytest

from harness import MPROF, TIMEOUT, compile_program, folded, mprof, run, weight
from terminal import Terminal

HOSTILE_NAME = "Né\x1b[2J\x1b]2;x\a<t>"
SPELLED_NAME = r"Né\x1b[2J\x1b]2;x\x07<t>"


@pytest.fixture
def server(request, start, runtime):
    save_ms = getattr(request, "param", 2000)
    return start(runtime.mono, compile_program("GameServer"), HOSTILE_NAME, save_ms,
                 env={**os.environ, "LC_ALL": "C.UTF-8"})


@pytest.fixture
def terminal(tmp_path):
    shell = Terminal(tmp_path)
    yield shell
    shell.close()


@pytest.fixture
def top(terminal, server):
    """The terminal, once `top` has shown the server's hottest class."""
    terminal.enter(f"stty -g > before; {MPROF} top --pid {server.pid}; "
                   "status=$?; stty -g > after; echo status=$status")
    terminal.wait_for("q quit")
    terminal.press("w")  # a minute, so that no row goes while a save stalls the server
    terminal.wait_for("Game.Physics:")
    return terminal


def rows(lines):
    """The table's rows: what lies between its headings and the bottom line."""
    headings = next((i for i, line in enumerate(lines) if re.search(r"\*[A-Z]", line)), len(lines))
    return [line for line in lines[headings + 1:-1] if line]


def column(lines, index):
    return [float(row.split()[index].rstrip("%")) for row in rows(lines)]


def open_row(top, name):
    """Filters for a name, and opens the first row that is left."""
    top.enter(f"/{name}")
    top.wait_for(lambda lines: "Esc clears" in lines[-1] and name in "".join(rows(lines)[:1]))
    top.press("Enter")


def switch_to(top, title):
    tabs = next(line for line in top.wait_for(f" {title}") if " 1 Methods " in line)
    top.press(re.search(rf"(\d) {title}", tabs)[1])


def assert_restored(top, status=0):
    lines = top.wait_for(f"status={status}")
    assert pathlib.Path("before").read_text() == pathlib.Path("after").read_text()
    assert (top.variable("alternate_on"), top.variable("cursor_flag")) == ("0", "1")
    return lines


def top_pid(top):
    return int(run("pgrep", "--parent", top.variable("pane_pid")).stdout)


def test_methods_are_sorted_by_any_column(top):
    top.press("Space")
    lines = top.wait_for("FROZEN")
    assert re.search(r"CPU [\d.]+% .*GC pauses .*/s", lines[1])
    assert column(lines, 0) == sorted(column(lines, 0), reverse=True)

    top.press(">")
    totals = column(top.wait_for("*Total"), 1)
    assert totals == sorted(totals, reverse=True) and 50 < totals[0] <= 100

    top.press(">", ">")
    top.enter("/Game.Physics:")
    names = [row.split(maxsplit=3)[3] for row in rows(top.wait_for("Esc clears"))]
    assert len(names) > 1 and names == sorted(names)


def test_filter_ignores_case_and_is_cleared(top):
    top.enter("/game.*COLLIDE")
    found = rows(top.wait_for("Esc clears"))
    assert len(found) == 1 and "Game.Physics:Collide (Game.World)" in found[0]
    top.press("Escape")
    assert len(rows(top.wait_for("q quit"))) > 1


def test_callers_lead_up_the_stack_and_back(top):
    open_row(top, "Physics:Collide")
    callers = rows(top.wait_for("In Game.Physics:Collide"))
    assert len(callers) == 1 and "Game.Physics:Step (Game.World)" in callers[0]
    top.press("Enter")
    assert "Game.Server/<Repeat>" in rows(top.wait_for("from Game.Physics:Step"))[0]
    top.press("Escape", "BSpace")
    top.wait_for("Total")


@pytest.mark.parametrize("view, row, caller", [
    ("Exceptions", "System.FormatException", "System.Number:"),
    ("Allocations", "System.String", "string:"),
    ("Locks", "Game.World", "Game."),
])
def test_a_class_opens_to_the_code_responsible(top, view, row, caller):
    switch_to(top, view)
    open_row(top, row)
    top.wait_for(f"In {row}")
    top.wait_for(lambda lines: any(caller in line for line in rows(lines)))


def test_threads_show_their_methods_and_hostile_names_stay_text(top):
    title = top.variable("pane_title")
    switch_to(top, "Threads")
    top.wait_for(SPELLED_NAME)
    assert top.variable("pane_title") == title
    open_row(top, "Physics")
    methods = "\n".join(rows(top.wait_for("In [Physics")))
    assert "Game.Physics:" in methods and "Game.Network:" not in methods


def test_it_survives_resizing(top):
    for columns, lines in (40, 8), (3, 2), (1, 1), (180, 50):
        top.resize(columns, lines)
        top.wait_for(lambda screen: len(screen) == lines and "? keys"[:columns] in screen[-1]
                     or columns < 6)
        top.press("Down", "NPage", "Home")
    top.wait_for("Game.Physics:Collide (Game.World)")
    top.press("?")
    top.wait_for("save the last minute")


def test_saving_twice_gives_whole_recordings_of_all_so_far(top, tmp_path):
    saved = []
    for _ in range(2):
        top.press("s")
        line = top.wait_for(lambda lines: "Saved" in lines[-1]
                            and lines[-1].split()[-1] not in saved)[-1]
        saved.append(line.split()[-1])
    first, second = (folded(tmp_path / name) for name in saved)
    assert weight(first, "Game.Physics:") and sum(first.values()) < sum(second.values())
    assert all(second[stack] >= count for stack, count in first.items())
    report = mprof("report", tmp_path / saved[1]).stdout
    assert re.match(r"Recording: GameServer, pid \d+", report) and "cut short" not in report


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_quitting_restores_the_terminal(top, server, key):
    top.press(key)
    assert_restored(top)
    assert server.poll() is None


def test_a_signal_restores_the_terminal(top):
    os.kill(top_pid(top), signal.SIGTERM)
    assert_restored(top)


@pytest.mark.parametrize("server", [3_600_000], indirect=True, ids=["never saving"])
def test_the_last_tables_stay_when_the_target_ends(top, server):
    top.resize(110, 60)
    server.kill()
    text = "\n".join(assert_restored(top))
    assert f"process {server.pid} has ended" in text and "Game.Physics:" in text


@pytest.mark.parametrize("server", [3_600_000], indirect=True, ids=["never saving"])
def test_a_pipe_gets_plain_text_each_second(server):
    output = mprof("top", "--pid", server.pid, "--duration", 2, "--rows", 4, "-e",
                   "cpu,gc,exception").stdout
    blocks = output.split("== GameServer")[1:]
    assert 1 <= len(blocks) <= 2 and "\x1b" not in output
    assert "Game.Physics:" in output and "System.FormatException" in output
    assert SPELLED_NAME in output and "Allocations" not in output
    assert len(re.search(r"Methods:\n(.*?)\n\n", blocks[0], re.S)[1].splitlines()) == 1 + 4


@pytest.mark.timing
def test_the_rate_shown_is_the_rate_measured_by_the_kernel(server):
    def cpu_seconds():
        fields = pathlib.Path(f"/proc/{server.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    with subprocess.Popen([MPROF, "top", "--pid", str(server.pid), "-e", "cpu", "-F", "997"],
                          stdout=subprocess.PIPE, text=True) as process:
        vitals = (line for line in process.stdout if line.startswith("CPU "))
        next(vitals)
        before = cpu_seconds()
        shown = sum(float(next(vitals).split()[1].rstrip("%")) / 100 for _ in range(3))
        assert shown == pytest.approx(cpu_seconds() - before, rel=0.2)
        process.stdout.close()
        assert process.wait() == 0, "a reader that leaves is not a failure"


def test_a_signal_ends_it_while_its_reader_has_stalled(server):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen([MPROF, "top", "--pid", str(server.pid)], stdout=writer) as process:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(3)
            process.terminate()
            assert process.wait(TIMEOUT) == 0
        finally:
            os.close(reader)
            os.close(writer)


def test_refusals_leave_one_line(terminal, server):
    assert "give --pid" in mprof("top", status=2).stderr
    assert "needs one of" in mprof("top", "--pid", server.pid, "-e", "gc", status=2).stderr
    assert len(mprof("top", "--pid", os.getpid(), status=1).stderr.splitlines()) == 1
    terminal.enter(f"TERM=nonesuch {MPROF} top --pid {server.pid}; echo status=$?")
    assert any("'nonesuch'; set TERM" in line for line in terminal.wait_for("status=1"))
