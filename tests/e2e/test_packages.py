"""However it is installed, the program works outside the checkout, with its manual and helpers."""
import os
import pathlib
import pty
import re
import shlex
import shutil
import subprocess

import pytest

from harness import (MPROF, ROOT, TIMEOUT, compile_program, folded, mprof, run, stop, wait_until,
                     weight)

BUILD_TIMEOUT = 10 * TIMEOUT
UNIT = "share/doc/mprof-bpf/examples/mprof-bpf@.service"


def make(*arguments, folder=ROOT):
    run("make", "-C", folder, f"-j{os.cpu_count()}", *arguments, timeout=BUILD_TIMEOUT)


def version():
    return mprof("--version").stdout.split()[1]


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture
def check_main_commands(runtime, start):
    def check(program):
        run("mcs", "-out:Shop.exe", ROOT / "examples/Shop.cs")
        run(program, "record", "--", runtime.mono, "Shop.exe", 1)
        assert "Catalogue:EditDistance" in run(program, "report", "--folded").stdout
        shop = start(runtime.mono, compile_program("Lifetime"), 1, 600000)
        assert "Lifetime:Spin" in run(program, "--pid", shop.pid, "--duration", 1).stdout
    return check


def test_a_clone_builds_and_installs(tmp_path, check_main_commands):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    # This is how git lets root read the repository of the user who ran sudo.
    run("git", "clone", ROOT.as_uri(), "clone",
        env=dict(os.environ, SUDO_UID=str(ROOT.stat().st_uid)))
    make("install", f"PREFIX={tmp_path}/prefix", folder="clone")
    shutil.rmtree("clone")
    check_main_commands(tmp_path / "prefix/bin/mprof-bpf")


def test_the_debian_package_installs(tmp_path, check_main_commands):
    make("deb")
    # With a copy of the list of installed packages, dpkg checks the dependencies for real.
    os.makedirs("admin/updates")
    os.mkdir("root")
    shutil.copy("/var/lib/dpkg/status", "admin")
    run("dpkg", "--instdir=root", "--admindir=admin", "--log=/dev/null", "--path-include=*",
        "--no-triggers", "--install", ROOT / f"build/mprof-bpf_{version()}_amd64.deb",
        env=dict(os.environ, PATH=os.environ["PATH"] + ":/usr/sbin:/sbin"))
    assert files(tmp_path / "root/usr") > {
        "share/man/man1/mprof-bpf.1.gz", "share/doc/mprof-bpf/copyright", UNIT,
        "share/zsh/vendor-completions/_mprof-bpf", "share/bash-completion/completions/mprof-bpf"}
    check_main_commands(tmp_path / "root/usr/bin/mprof-bpf")


def test_the_single_binary_needs_only_glibc_and_can_be_linked_anew(tmp_path, check_main_commands):
    make("dist")
    run("tar", "--strip-components=1", "-xf", ROOT / f"build/mprof-bpf-{version()}-x86_64.tar.gz")
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", "mprof-bpf").stdout)
    assert "libc.so.6" in needed
    assert set(needed) <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}
    check_main_commands(tmp_path / "mprof-bpf")

    assert files(tmp_path / "licences") > {"libglib2.0-dev.txt", "libdw-dev.txt", "LGPL-3"}
    [relink] = re.findall(r"^ +(cc .*)", (tmp_path / "licences/NOTICE").read_text(), re.M)
    os.unlink("mprof-bpf")
    run(*relink.split())
    assert version() in run("./mprof-bpf", "--version").stdout


def test_destdir_holds_everything_and_uninstall_removes_it(tmp_path):
    make("install", f"DESTDIR={tmp_path}/a stage")
    assert files(tmp_path / "a stage/usr/local") > {"bin/mprof-bpf", "share/mprof-bpf/profile.xsd"}
    make("uninstall", f"DESTDIR={tmp_path}/a stage")
    assert not files(tmp_path)


def test_the_man_page_is_valid_and_has_every_option(prefix):
    page = prefix / "share/man/man1/mprof-bpf.1"
    run("mandoc", "-Tlint", "-Wwarning", page)
    text = re.sub(".\b", "", run("mandoc", "-Tascii", page).stdout)
    commands = re.findall(r"^  (\S+)  +[A-Z]", mprof("--help").stdout, re.M)
    sections = dict(re.findall(r"^   (\S+) \[OPTIONS\](.*?)(?=^ {0,3}\S)", text, re.M | re.S))
    assert "record" in commands and set(sections) == set(commands)
    for command in commands:
        options = set(re.findall(r"--[a-z-]+", mprof(command, "--help").stdout)) - {"--help"}
        assert options <= set(re.findall(r"--[a-z-]+", sections[command]))


COMPLETIONS = {
    "thre\t": "threads",
    "--pid 1 --dur\t5": "--pid 1 --duration 5",
    "heap --mem\t": "heap --memory-only",
    "report --format spee\t": "report --format speedscope",
    "report --by=asse\t": "report --by assembly",
    "report -e hea\t": "report -e heap",
    "report only\t": "report only.mprof",
    "record -e cpu,wal\t": "record -e cpu,wall",
    "threads --format j\t": "threads --format json",
}
SHELLS = {
    "bash": (["bash", "--norc"], ". {}/share/bash-completion/completions/mprof-bpf"),
    "zsh": (["zsh", "-f"], "fpath+={}/share/zsh/site-functions; autoload compinit; compinit -uD"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(prefix, shell):
    command, setup = SHELLS[shell]
    pathlib.Path("only.mprof").touch()
    lines = [setup.format(prefix), 'mprof-bpf() { echo "$*" >>typed; }',
             *(f"mprof-bpf {keys}" for keys in COMPLETIONS), "exit\n"]
    terminal, inner = pty.openpty()
    with subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, start_new_session=True,
                          env=dict(os.environ, TERM="dumb", HOME=".")) as process:
        os.write(terminal, "\n".join(lines).encode())
        assert process.wait(TIMEOUT) == 0
    typed = pathlib.Path("typed").read_text().replace("=", " ").splitlines()
    assert typed == list(COMPLETIONS.values())


def test_the_systemd_unit_is_valid(prefix):
    unit = (prefix / UNIT).read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/")
    pathlib.Path("mprof-bpf@.service").write_text(unit)
    result = run("systemd-analyze", "verify", "--man=no", "./mprof-bpf@Server.service")
    assert "mprof-bpf" not in result.stderr


def test_the_systemd_units_command_records_with_its_capabilities(prefix, tmp_path, runtime, start):
    name = f"Unit{os.getpid()}"
    unit = (prefix / UNIT).read_text().replace("%i", name).replace("%S", str(tmp_path))
    [command] = re.findall(r"^ExecStart=mprof-bpf (.*)", unit, re.M)
    granted = " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M)).lower().split()
    folder = tmp_path / "mprof-bpf" / name
    folder.mkdir(parents=True)
    start(runtime.mono, shutil.copy(compile_program("Lifetime"), f"{name}.exe"), 1, 600000)
    recorder = start("unshare", "--net", "setpriv", "--no-new-privs",
                     ",".join(["--bounding-set=-all", *granted]).replace("cap_", "+"),
                     MPROF, *shlex.split(command), ready=None)
    wait_until(lambda: any("Lifetime:Spin" in mprof("report", part, status=None).stdout
                           for part in folder.glob("*.mprof")), "it records")
    stop(recorder)
    assert weight(folded(*folder.glob("*.mprof")), "Lifetime:Spin")
