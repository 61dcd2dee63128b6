"""Which of a target's files are opened: the mapped one, in its root, by no planted link."""
import os
import pathlib
import shutil
import sys

import pytest

from harness import PROGRAMS, run
from native import SYMBOLIZE, ask, build_library, functions, start_symbolize, symbolize
from users import OTHER_USER, TARGET_USER, link

NO_MAP_FILES = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore")
REPLACED = "it was replaced after the process loaded it"


@pytest.fixture
def host(start, tmp_path):
    def start_host(library, statement="pass", prefix=()):
        process = start(*prefix, sys.executable, PROGRAMS / "native_host.py", tmp_path / library,
                        statement)
        return process, int(process.stdout.readline())

    return start_host


def end(process):
    process.kill()
    process.wait()


def test_a_replaced_library_is_named_from_what_is_mapped_or_not_at_all(host, start):
    process, spin = host(build_library("lib.so"))
    privileged = start_symbolize(start, "mapped", process.pid)
    limited = start_symbolize(start, "mapped", process.pid, prefix=NO_MAP_FILES)
    assert ask(limited, spin) == "original_spin"
    os.rename(build_library("new.so", "-DNAME=replaced_spin"), "lib.so")
    assert ask(privileged, spin) == "original_spin"
    assert ask(limited, spin).endswith(REPLACED)


def test_files_open_after_the_process_has_gone_unless_rewritten(host, start):
    process, spin = host(build_library("lib.so"))
    tool = start_symbolize(start, "mapped", process.pid)
    end(process)
    assert ask(tool, spin) == "original_spin"
    shutil.copyfile(build_library("new.so", "-DNAME=replaced_spin"), "lib.so")  # the same inode
    assert ask(tool, spin).endswith(REPLACED)


def test_a_file_on_a_containers_overlay_is_recognised_by_path(host, start):
    for folder in ("lower", "upper", "merged"):
        os.mkdir(folder)
    build_library("lower/lib.so")
    mount = ("mount -t tmpfs none upper && mkdir upper/files upper/work && mount -t overlay "
             "-o lowerdir=lower,upperdir=upper/files,workdir=upper/work,xino=off none merged")
    if run("unshare", "-m", "sh", "-c", mount, status=None).returncode:
        pytest.skip("this kernel cannot mount overlayfs")
    process, spin = host("merged/lib.so", prefix=("unshare", "-m", "sh", "-c",
                                                  mount + ' && exec "$@"', "sh"))
    assert not os.listdir("merged")
    assert ask(start_symbolize(start, "mapped", process.pid, prefix=NO_MAP_FILES),
               spin) == "original_spin"


@pytest.fixture
def jailed(host):
    """A process of TARGET_USER's whose root is ./jail, which holds /lib.so."""
    os.makedirs("jail/gac")
    process, spin = host(build_library("jail/lib.so"),
                         f"os.chroot('jail'); os.chdir('/gac'); os.setuid({TARGET_USER})")
    return process, spin


def refusal(process, path):
    return run(SYMBOLIZE, "names", path, process.pid, status=None, timeout=20).stderr.strip()


def test_a_chrooted_process_is_named_after_it_has_gone(jailed, start):
    process, spin = jailed
    tool = start_symbolize(start, "mapped", process.pid)
    end(process)
    assert ask(tool, spin) == "original_spin"


def test_paths_and_roots_links_stay_inside_the_targets_root(jailed, tmp_path):
    process, _ = jailed
    shutil.copy("jail/lib.so", "outside.so")
    link("../lib.so", "jail/gac/relative", 0)
    link("/gac", "jail/absolute", 0)
    link(tmp_path / "outside.so", "jail/escape", 0)
    link("loop", "jail/loop", 0)
    assert refusal(process, "/absolute/relative") == refusal(process, "relative") == ""
    for path in ("/escape", "/../outside.so", "../../outside.so"):
        assert refusal(process, path).endswith(f"{path}: No such file or directory")
    assert "Too many levels" in refusal(process, "/loop")


def test_links_that_users_planted_do_not_reach_roots_files(jailed):
    process, _ = jailed
    link("/lib.so", "jail/planted", OTHER_USER)
    link("/", "jail/folder", OTHER_USER)
    link("/lib.so", "jail/own", TARGET_USER)
    assert refusal(process, "/planted").endswith("another user's link leads to it")
    assert refusal(process, "/folder/lib.so").endswith("another user's link leads to it")
    assert refusal(process, "/own").endswith("it links to another user's file")
    os.chown("jail/lib.so", TARGET_USER, TARGET_USER)
    assert refusal(process, "/own") == ""


def test_only_regular_files_are_opened(jailed):
    process, _ = jailed
    os.mkfifo("jail/pipe")
    for path in ("/pipe", "/gac"):
        assert refusal(process, path) == f"cannot open {path}: it is not a regular file"
    assert "not a regular file" in run(SYMBOLIZE, "names", "/proc/self/maps", status=1).stderr


def test_a_debug_file_is_found_by_build_id_in_the_targets_root(jailed):
    process, _ = jailed
    build_library("whole.so", "-Wl,--build-id=0xabcdef01")
    folder = pathlib.Path("jail/usr/lib/debug/.build-id/ab")
    folder.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "whole.so", folder / "cdef01.debug")
    run("strip", "-o", "jail/stripped.so", "whole.so")
    hidden = functions("whole.so")["hidden"].start
    assert symbolize([hidden], "names", "/stripped.so", process.pid) == ["hidden"]


def test_a_huge_library_is_not_read_whole():
    hidden = functions(build_library("lib.so"))["hidden"].start
    os.truncate("lib.so", 30 << 30)
    limited = run("prlimit", "--cpu=5", SYMBOLIZE, "names", "lib.so", input=f"{hidden:x}\n")
    assert limited.stdout == "hidden\n"
