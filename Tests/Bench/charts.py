"""Times the charts of a year of five-second readings: the API's reply, and a click until Chromium has painted.

Usage: charts.py [PROGRAM]

The database gets the roll-ups that 20 such sensors leave under the default retention.
"""

import contextlib
import math
import random
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

SENSORS, ROUNDS = 20, 21
# Each roll-up's length, and for how many days it is kept of the year.
STEPS = {1: 7, 60: 365, 1440: 365}
RANGES = {
    "minutes": "since=1h&step=minute",
    "hours": "since=24h&step=minute",
    "days": "since=30d&step=hour",
    "months": "since=365d&step=day",
}
# A task that is queued from an animation frame runs once that frame has been painted.
PAINT = """async (place) => {
    const [old, start] = [document.querySelector(".chart"), performance.now()];
    location.hash = place;
    do await new Promise(requestAnimationFrame); while ([old, null].includes(document.querySelector(".chart")));
    await new Promise(setTimeout);
    return performance.now() - start;
}"""


@contextlib.contextmanager
def running(program: str, folder: Path) -> Iterator[str]:
    """Runs the daemon, and gives its address."""
    command = [program, "run", f"{folder}/home.yaml", "--data", f"{folder}/data", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            yield next(found[0] for line in daemon.stderr or [] if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            daemon.terminate()
            daemon.communicate()


def roll_ups() -> dict[tuple[int, int], tuple[float, float, float, int]]:
    now, noise = int(time.time() // 60), random.Random(1)
    rows: dict[tuple[int, int], tuple[float, float, float, int]] = {}
    for minute in range(now - 365 * 1440, now):
        level = 20 + 8 * math.sin(minute / 83_652) + 3 * math.sin(minute / 229)
        readings = [level + noise.random() for _ in range(12)]
        for step in (step for step, days in STEPS.items() if minute >= now - days * 1440):
            low, high, total, count = rows.get((step, minute // step), (math.inf, -math.inf, 0, 0))
            rows[step, minute // step] = (min(low, *readings), max(high, *readings), total + sum(readings), count + 12)
    return rows


def fill(path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executemany("INSERT INTO history_series VALUES (?, ?, 'temp')", [(n, f"s{n}") for n in range(SENSORS)])
        rows = ((*key, series, *row) for key, row in sorted(roll_ups().items()) for series in range(SENSORS))
        database.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def fetch(url: str, headers: dict[str, str]) -> float:
    opener, start = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.perf_counter()
    with opener.open(urllib.request.Request(url, headers=headers)) as reply:
        assert reply.read().count(b'"mean"') >= 50
    return (time.perf_counter() - start) * 1000


def measure(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{url}/#/charts")
        page.wait_for_selector(".chart")
        print("range    reply ms (median, worst)   painted ms (median, worst)")
        for name, query in RANGES.items():
            replies = [
                fetch(f"{url}/api/v1/devices/s{n % SENSORS}/history/temp?{query}", headers) for n in range(ROUNDS)
            ]
            paints = [page.evaluate(PAINT, f"#/charts/s{n % SENSORS}/temp/{name}") for n in range(ROUNDS)]
            print(
                f"{name:8}",
                *(f"{statistics.median(times):10.1f}{max(times):10.1f}      " for times in (replies, paints)),
            )


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else ".build/release/latch"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        devices = [f"  s{n}: {{driver: virtual, state: {{temp: number}}, guests: true}}\n" for n in range(SENSORS)]
        home = "home: {timezone: UTC, guest_networks: [127.0.0.1]}\ndevices:\n" + "".join(devices)
        (folder / "home.yaml").write_text(home)
        with running(program, folder):
            pass
        fill(folder / "data/latch.db")
        print(f"{SENSORS} sensors' year takes {(folder / 'data/latch.db').stat().st_size / 2**20:.0f} MiB")
        with running(program, folder) as url:
            measure(url, (folder / "data/admin.token").read_text().strip())


if __name__ == "__main__":
    main()
