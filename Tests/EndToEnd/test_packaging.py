"""Installing from a clone, the Debian package, and DriverKit as another package's dependency."""

import gzip
import os
import shutil
import subprocess

import pytest
from announcements import PLUG, zigbee_list
from harness import ROOT, Process, free_port, is_listening
from releases import RELEASES, SAID_IN_THE_END, resume, said

pytestmark = pytest.mark.plain_build


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


@pytest.fixture
def url(tmp_path):
    """A repository of the checkout as it is now, with what is not committed yet."""
    origin = tmp_path / "Latch"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    git = ["git", "-C", origin, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in [["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=Test"], ["tag", "1.0.0"]]:
        run(*git, *arguments)
    return f"file://{origin}"


def use(latch, folder, broker, processes):
    """A newcomer's first commands, with no Swift toolchain in sight."""
    folder.mkdir()
    options = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin"}}
    assert "swift" not in run("ldd", latch).lower() and "Foundation" not in run("ldd", latch)
    run(latch, "init", **options)
    assert "4 passed" in run(latch, "test", **options)
    assert "3 proved, 0 broken" in run(latch, "prove", **options)
    run(latch, "discover", "found", "--broker", f"mqtt://127.0.0.1:{broker.port}", "--wait", "0s", "--write", **options)
    assert "kettle: {driver: mqtt" in (folder / "found/discovered.yaml").read_text()
    port = free_port()
    daemon = Process([latch, "run", "--listen", f"127.0.0.1:{port}"], folder / "log", **options)
    processes.append(daemon)
    daemon.spawn()
    daemon.wait_for(lambda: is_listening(port) and "Try, in another terminal" in daemon.log)
    assert "online, simulated" in run(latch, "status", **options)


def test_a_clone_installs_and_makes_a_package(url, tmp_path, broker, peer, daemon, processes):
    clone, prefix, unpacked = tmp_path / "clone", tmp_path / "prefix", tmp_path / "unpacked"
    run("git", "clone", url, clone)
    # Optimising would triple the time of the build.
    flags = "SWIFT_FLAGS=-debug-info-format none -Xswiftc -Onone"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    run("make", "install", "package", f"PREFIX={prefix}", flags, cwd=clone, env=environment)
    (package,) = (clone / "dist").glob("latch_*.deb")
    run("dpkg-deb", "--extract", package, unpacked)
    assert "libmosquitto1" in run("dpkg-deb", "--field", package, "Depends")
    shutil.rmtree(clone)

    peer.publish("zigbee2mqtt/bridge/devices", zigbee_list((1, "Kettle", PLUG)), retain=True)
    for root, installed_as in [(prefix, prefix), (unpacked / "usr", "/usr")]:
        use(root / "bin/latch", tmp_path / f"home-{root.name}", broker, processes)
        assert f"ExecStart={installed_as}/bin/latch run" in (root / "lib/systemd/system/latch.service").read_text()
        assert gzip.decompress((root / "share/man/man1/latch.1.gz").read_bytes()).startswith(b".TH LATCH 1")
        assert "complete -o default" in (root / "share/bash-completion/completions/latch").read_text()

    upgraded = resume(daemon, RELEASES[0], tmp_path, 7200, program=unpacked / "usr/bin/latch")
    upgraded.wait_for(lambda: said(upgraded) == SAID_IN_THE_END, "the first release's runs to finish")


def test_another_package_depends_on_driverkit_by_url(url, tmp_path, latch):
    package = shutil.copytree(ROOT / "examples/plugins/relay", tmp_path / "relay", ignore=shutil.ignore_patterns(".*"))
    manifest = (package / "Package.swift").read_text()
    by_url = manifest.replace('name: "Latch", path: "../../.."', f'url: "{url}", from: "1.0.0"')
    assert by_url != manifest
    (package / "Package.swift").write_text(by_url)
    run("swift", "build", "--disable-dependency-cache", cwd=package)
    latch("plugin", "check", package / ".build/debug/relay")
