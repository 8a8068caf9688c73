"""What windows and computed values cost. `make bench` runs this with pytest, for its fixtures."""

import json
import statistics
import subprocess
import time

from harness import PROGRAM, write
from rig import HERE, cpu_seconds, figure, usage_at_exit

DEVICES = 1000
FUNCTIONS = ["avg_over", "min_over", "max_over", "change_over", "increase_over", "integral_over"]


def window_of(number, span):
    return f"{FUNCTIONS[number % len(FUNCTIONS)]}(d{number}.seq, {span})"


def write_home(file, port, condition):
    """The benchmark's home, with `seq` as state. Each rule also judges `condition(number)`, which is always true."""
    devices = {
        f"d{number}": {
            "driver": "mqtt",
            "subscribe": f"bench/in/{number}",
            "publish": f"bench/out/{number}",
            "state": {"temp": "number", "seq": "number"},
        }
        for number in range(DEVICES)
    }
    rules = [
        {
            "name": f"rule {number}",
            "when": {"event": "message", "from": name},
            "if": f"event.temp > 25 and {condition(number)}",
            "then": {"send": "publish", "to": name, "with": {"payload": {"seq": "{{ event.seq }}"}}},
        }
        for number, name in enumerate(devices)
    ]
    drivers = {"mqtt": {"broker": f"mqtt://127.0.0.1:{port}", "qos": 0}}
    return write(file, json.dumps({"drivers": drivers, "devices": devices, "rules": rules}))


def test_a_thousand_windows_in_the_daemon(daemon, server, tmp_path):
    """Each event moves a window, and a rule reads it. A span of 5 s is full, as an hour's is in a home."""
    loadgen, broker = tmp_path / "loadgen", server("mosquitto")
    subprocess.run(["cc", "-O2", "-o", loadgen, HERE / "loadgen.c", "-lmosquitto"], check=True)
    conditions = {
        "none": lambda number: f"known(d{number}.seq)",
        "1h": lambda number: f"known({window_of(number, '1h')})",
        "today": lambda number: f"known({window_of(number, 'today')})",
        "5s": lambda number: f"known({window_of(number, '5s')})",
    }
    costs = {name: [] for name in conditions}
    for turn in range(3):
        for name, condition in conditions.items():
            home = daemon(write_home(tmp_path / f"{name}-{turn}/home.yaml", broker.port, condition))
            before = cpu_seconds(home.process.pid)
            command = [loadgen, "load", str(broker.port), "bench/out/", str(DEVICES), "64", "2000000", "10"]
            events = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["events"]
            costs[name].append((cpu_seconds(home.process.pid) - before) / events * 1e6)
            home.stop()
    plain = statistics.median(costs.pop("none"))
    print(f"\nno windows: {plain:.1f} µs of CPU an event")
    for span, samples in costs.items():
        cost = statistics.median(samples)
        print(f"1,000 windows of {span}: {cost:.1f} µs, {cost / plain - 1:+.0%} (target: under +30%)")


def dry_run(home, folder, count, gap, devices):
    """The CPU seconds and the peak KiB of data of a dry run of readings that come `gap` seconds apart."""
    with (folder / "events").open("w") as file:
        for number in range(count):
            seconds, fraction = divmod(number * gap, 1)
            at = (
                time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1_780_000_000 + seconds))
                + f".{int(fraction * 1000):03}Z"
            )
            fields = {"temp": 25.5, "seq": number * 7919 % 10_007 / 10}
            print(json.dumps({"at": at, "event": "message", "from": f"d{number % devices}", "with": fields}), file=file)
    run = subprocess.Popen(
        [PROGRAM, "dry-run", home, "--events", folder / "events", "--json"], stdout=subprocess.DEVNULL
    )
    # Without the program's own pages, of which the system maps a megabyte more or less from run to run.
    peak = 0
    while resident := figure(run.pid, "status", "RssAnon"):
        peak = max(peak, resident)
        time.sleep(0.01)
    usage = usage_at_exit(run)
    return usage.ru_utime + usage.ru_stime, peak


def test_a_window_costs_the_same_at_any_rate(tmp_path):
    home = write_home(tmp_path / "home.yaml", 1883, lambda number: f"known({window_of(number, '1h')})")
    count = 500_000
    for gap in [64, 1, 1 / 64]:
        cpu, peak = dry_run(home, tmp_path, count, gap, devices=1)
        print(f"\n{3600 / gap:,.0f} readings in a window: {cpu / count * 1e6:.1f} µs an event, {peak / 1024:.1f} MiB")


def test_the_memory_of_a_full_window(tmp_path):
    plain = write_home(tmp_path / "plain.yaml", 1883, lambda number: f"known(d{number}.seq)")
    windows = write_home(tmp_path / "windows.yaml", 1883, lambda number: f"known({window_of(number, '1h')})")
    peaks = [dry_run(home, tmp_path, 500_000, 1 / 64, DEVICES)[1] for home in [plain, windows]]
    print(f"\npeak memory for each full window: {(peaks[1] - peaks[0]) * 1024 / DEVICES:.0f} bytes (target: 4,096)")


def test_a_computed_value_costs_the_same_however_many_read_it(tmp_path):
    """Its expression is slow, so that working it out for each reader would show."""
    slow = f"sum([d0.seq * x for x in {list(range(2000))}])"
    count = 2000
    for readers in [1, 100]:
        rules = [{"name": f"r{number}", "while": "slow < 0", "then": {"stop": "never"}} for number in range(readers)]
        devices = {
            "d0": {
                "driver": "virtual",
                "state": {"seq": "number"},
                "events": {"message": {"temp": "number", "seq": "number"}},
            }
        }
        home = write(
            tmp_path / "home.yaml", json.dumps({"devices": devices, "computed": {"slow": slow}, "rules": rules})
        )
        cpu, _ = dry_run(home, tmp_path, count, 1, devices=1)
        print(f"\na slow computed value with {readers} readers: {cpu / count * 1e6:.0f} µs an event")
