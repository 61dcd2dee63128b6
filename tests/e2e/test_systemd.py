"""The example unit, under a systemd that is the first process of a namespace."""
import os
import pathlib
import shutil

import pytest

from harness import MPROF, ROOT, compile_program, folded, run, weight

BOOT = """
mount -t cgroup2 none /sys/fs/cgroup
for folder in /run /var/lib /usr/local/bin; do mount -t tmpfs none $folder; done
cp "$0" /usr/local/bin/
exec /lib/systemd/systemd --unit=trial.service --log-target=null --show-status=no
"""
# It ends systemd, and so everything else, with its own status.
TRIAL = """
[Unit]
Wants=server.service mprof-bpf@Server.service
After=server.service mprof-bpf@Server.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
WorkingDirectory={folder}
StandardOutput=file:{folder}/log
ExecStart=sh -e steps
"""
STEPS = """
parts=/var/lib/mprof-bpf/Server
await_server() {
    pid=$(systemctl show --value -p MainPID server)
    until mprof-bpf report $parts/*.mprof --process $pid --folded | grep -q Lifetime:Spin; do
        systemctl is-active mprof-bpf@Server
        sleep 1
    done
}
await_server
systemctl restart server
await_server
systemctl stop mprof-bpf@Server
systemctl show -p Result -p NRestarts mprof-bpf@Server >result
cp -a $parts parts
"""


@pytest.mark.skipif("MPROF_DISPOSABLE" not in os.environ,
                    reason="systemd rearranges cgroups, so only scripts/test-old-kernel runs it")
def test_the_unit_records_a_service_across_its_restart_and_stops_cleanly(runtime, tmp_path):
    units = tmp_path / "units"
    units.mkdir()
    shutil.copy(ROOT / "examples/mprof-bpf@.service", units)
    server = shutil.copy(compile_program("Lifetime"), tmp_path / "Server.exe")
    (units / "server.service").write_text(
        f"[Service]\nUser=nobody\nExecStart={runtime.mono} {server} 1 600000\n")
    (units / "trial.service").write_text(TRIAL.format(folder=tmp_path))
    for target in ("sysinit", "basic"):
        (units / f"{target}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    pathlib.Path("steps").write_text(STEPS)
    for folder in (tmp_path, *tmp_path.parents[:-2]):
        folder.chmod(0o755)

    result = run("unshare", "--pid", "--cgroup", "--mount-proc", "--kill-child", "sh", "-ec", BOOT,
                 MPROF, status=None,
                 env=dict(os.environ, container="test", SYSTEMD_UNIT_PATH=str(units),
                          SYSTEMD_GENERATOR_PATH=str(tmp_path / "none")))
    assert result.returncode == 0, result.stderr + pathlib.Path("log").read_text()
    assert set(pathlib.Path("result").read_text().split()) == {"Result=success", "NRestarts=0"}
    parts = list(pathlib.Path("parts").iterdir())
    assert pathlib.Path("parts").stat().st_mode & 0o777 == 0o700
    assert weight(folded(*parts), "Lifetime:Spin")
