import functools
import itertools
from pathlib import Path

import pytest
from harness import Daemon, Server, run_latch, write
from peers import BrokerPeer


@pytest.fixture
def latch(tmp_path):
    """`latch("check", home, status=1)` runs one command in the test's folder."""
    return functools.partial(run_latch, cwd=tmp_path)


@pytest.fixture
def processes():
    """Whatever is added here is killed when the test ends."""
    started = []
    yield started
    for process in reversed(started):
        process.kill()


@pytest.fixture
def server(tmp_path, processes):
    """`server("mosquitto")` starts one of Tests/Servers."""
    numbers = itertools.count()

    def start(name, *options):
        processes.append(Server(name, tmp_path / f"{name}-{next(numbers)}", *options))
        return processes[-1].start()

    return start


@pytest.fixture
def daemon(tmp_path, processes):
    """`daemon(yaml)` or `daemon(path)` starts `latch run`. YAML goes to `home.yaml` in the folder `.home`."""
    numbers = itertools.count()

    def start(home, *arguments, data=None, started=True, **options):
        number = next(numbers)
        if not isinstance(home, Path):
            home = write(tmp_path / f"home-{number}/home.yaml", home).parent
        processes.append(Daemon(home, data or tmp_path / f"data-{number}", *arguments, **options))
        return processes[-1].start() if started else processes[-1]

    return start


@pytest.fixture
def broker(server):
    return server("mosquitto")


@pytest.fixture
def peer(broker, processes):
    processes.append(BrokerPeer(broker))
    return processes[-1]
