"""Reading /tmp/perf-PID.map, whatever state it is in."""
import os
import pathlib

import pytest

from native import ask, start_symbolize, symbolize
from users import OTHER_USER, TARGET_USER


@pytest.fixture
def target(start):
    """The first process of a pid namespace with a /tmp of its own: its pid and its map's path."""
    outer = start("unshare", "--pid", "--mount", "--kill-child", "sh", "-c",
                  "mount -t tmpfs none /tmp && "
                  f"exec setpriv --reuid={TARGET_USER} sh -c 'echo ready; read line'")
    pid = int(pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    yield pid, pathlib.Path(f"/proc/{pid}/root/tmp/perf-1.map")
    outer.stdin.close()


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


def test_the_map_is_followed_as_it_appears_grows_and_is_replaced(target, start):
    pid, path = target
    tool = start_symbolize(start, "perf-map", pid)
    append(path, "100 10 First:Method ()\n200 10 Cut:Sh")
    os.chown(path, TARGET_USER, TARGET_USER)
    assert (ask(tool, 0x10f), ask(tool, 0x200)) == ("First:Method ()", "?")
    append(path, "ort ()\n108 4 Later:Method ()\n")
    assert [ask(tool, address) for address in (0x200, 0x100, 0x108)] == \
        ["Cut:Short ()", "First:Method ()", "Later:Method ()"]
    path.write_text("300 10 Rewritten:InPlace ()\n" * 10)
    assert (ask(tool, 0x100), ask(tool, 0x300)) == ("?", "Rewritten:InPlace ()")
    path.unlink()
    assert ask(tool, 0x300) == "Rewritten:InPlace ()"
    assert tool.communicate()[0] == ""


def test_good_lines_are_used_and_the_rest_counted(target):
    pid, path = target
    append(path, "100 10 Good\r\nrubbish\r\n200 10 (null)\r\n300 10 Cu")
    assert symbolize([0x100, 0x200, 0x300], "perf-map", pid) == \
        ["Good", "?", "?", "ignored 2 malformed or unfinished lines of /tmp/perf-1.map"]


def move_behind(make_link):
    def spoil(path):
        make_link(path, path.rename(path.with_name("elsewhere")))
    return spoil


def replace_by_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("spoil, reason", [
    (lambda path: os.utime(path, (0, path.stat().st_mtime - 600)), "is older than the process"),
    (lambda path: os.chown(path, OTHER_USER, OTHER_USER), "it belongs to another user"),
    (move_behind(lambda path, real: path.symlink_to(real.name)), "it is a link"),
    (move_behind(lambda path, real: path.hardlink_to(real)), "it is a hard link"),
    (replace_by_pipe, "it is not a regular file"),
    (lambda path: os.truncate(path, 1 << 40), "is over 256 MB"),
], ids=["stale", "foreign", "link", "hard-link", "pipe", "huge"])
def test_an_untrustworthy_map_is_ignored_with_a_notice(target, spoil, reason):
    pid, path = target
    append(path, "100 10 Wrong\n")
    spoil(path)
    name, notice = symbolize([0x100], "perf-map", pid, timeout=20)
    assert name == "?"
    assert notice.startswith("ignored the perf map: ") and notice.endswith(reason)
