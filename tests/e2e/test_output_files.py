"""Whose the files are that mprof-bpf writes under sudo, and where it refuses to write."""
import os
import pathlib
import pwd
import re
import shutil
import stat
import subprocess
import time

import pytest

from harness import MPROF, ROOT, TIMEOUT, compile_program, mprof, run
from users import OTHER_USER, link

USER = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(USER.pw_uid), "SUDO_GID": str(USER.pw_gid)}


@pytest.fixture
def report():
    """Runs `report -o` as sudo would, in a folder that is open to all, as /tmp is."""
    os.chmod(".", 0o1777)
    with open("in.mprof", "wb") as recording:
        subprocess.run([ROOT / "build/tools/large_recording", "100", "10"], stdout=recording,
                       check=True)

    def write(output, status=0, **environment):
        return mprof("report", "in.mprof", "--folded", "-o", output, status=status,
                     env={**os.environ, **SUDO, **environment})

    write.text = mprof("report", "in.mprof", "--folded").stdout
    assert write.text
    return write


def owner_and_mode(path):
    status = os.stat(path)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


PRIVATE = (USER.pw_uid, USER.pw_gid, 0o600)


def test_new_and_replaced_files_are_private_to_the_invoking_user(report):
    for _ in range(2):
        report("out")
        assert owner_and_mode("out") == PRIVATE
        assert pathlib.Path("out").read_text() == report.text
        os.chmod("out", 0o666)
    assert sorted(os.listdir()) == ["in.mprof", "out"]


@pytest.mark.parametrize("command", ["/bin/bash", "/usr/bin/su -"])
def test_a_root_shell_writes_as_root(report, command):
    report("out", SUDO_COMMAND=command)
    assert owner_and_mode("out") == (0, 0, 0o600)


def test_nothing_is_written_where_the_invoking_user_could_not(report):
    os.mkdir("roots")
    os.chmod("roots", 0o775)  # root's group may write here, and must not count
    pathlib.Path("precious").write_text("kept")
    link("precious", "own-link", USER.pw_uid)
    for path in ("roots/out", "precious", "own-link"):
        assert report(path, status=1).stderr.endswith(
            f"cannot write {path}: Permission denied for user {USER.pw_uid}; "
            "choose another place with -o\n")
    assert not os.listdir("roots") and pathlib.Path("precious").read_text() == "kept"


def test_only_the_users_own_links_are_followed(report):
    os.mkdir("home")
    os.chown("home", USER.pw_uid, USER.pw_gid)
    link("home/out", "planted", OTHER_USER)
    link("home", "planted-folder", OTHER_USER)
    os.mkfifo("planted-pipe")
    os.chown("planted-pipe", OTHER_USER, OTHER_USER)
    for path in ("planted", "planted-folder/out", "planted-pipe"):
        assert "another user's link" in report(path, status=1).stderr
    assert not os.listdir("home")

    link("home/out", "own", USER.pw_uid)
    report("own")
    assert os.path.islink("own") and pathlib.Path("home/out").read_text() == report.text


def test_devices_and_pipes_are_written_in_place(report, start):
    report("/dev/null")
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)
    assert report("/dev/stdout").stdout == report("/dev/fd/1").stdout == report.text
    os.mkfifo("pipe")
    os.chown("pipe", USER.pw_uid, USER.pw_gid)
    reader = start("cat", "pipe", ready=None)
    report("pipe")
    assert reader.communicate(timeout=TIMEOUT)[0] == report.text


def test_standard_output_keeps_its_place_in_a_file(report):
    run("sh", "-c", '{ echo first; "$0" report in.mprof --folded -o /dev/stdout; } > log', MPROF)
    assert pathlib.Path("log").read_text() == "first\n" + report.text


def test_a_failed_run_leaves_the_old_file_and_nothing_else():
    pathlib.Path("out.mprof").write_text("old")
    for output in ("out.mprof", "new.mprof"):
        mprof("record", "-o", output, "--", "./no-such-program", status=1)
    assert os.listdir() == ["out.mprof"] and pathlib.Path("out.mprof").read_text() == "old"


def test_under_sudo_the_program_and_its_recording_are_the_users():
    os.chmod(".", 0o1777)
    result = mprof("record", "--", "id", env={**os.environ, **SUDO})
    assert result.stdout == run("id", USER.pw_name).stdout
    [recording] = os.listdir()
    assert owner_and_mode(recording) == PRIVATE


def test_default_names_are_plain_and_never_overwrite(start, runtime):
    program = shutil.copy(compile_program("CpuShares"), "-my app;\x1b$é.exe")
    process = start(runtime.mono, f"./{program}", 600)
    now = time.time()
    taken = {time.strftime("my_app___é-%Y%m%d-%H%M%S.mprof", time.localtime(now + second))
             for second in range(TIMEOUT)}
    for name in taken:
        pathlib.Path(name).touch()
    mprof("record", "-p", process.pid, "-d", 0.1, "-e", "cpu")
    [new] = set(os.listdir()) - taken - {program}
    assert re.fullmatch(r"my_app___é-\d{8}-\d{6}_2\.mprof", new)
    assert not any(os.path.getsize(name) for name in taken)
