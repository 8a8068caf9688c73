#!/usr/bin/env python3
"""Holds the reports of run.py to Latch's targets. Usage: targets.py REPORT…"""

import json
import sys
from pathlib import Path

ROWS = {
    (row["engine"], row["rules"]): row["median"]
    for path in sys.argv[1:]
    for row in json.loads(Path(path).read_text())["results"]
}


def ratio(metric: str, rival: str) -> float:
    return float(ROWS["latch", 1000][metric] / ROWS[rival, 1000][metric])


def show(name: str, figure: float, at_most: float = float("inf"), at_least: float = 0) -> None:
    target = f">= {at_least:.3g}" if at_least else f"<= {at_most:.3g}"
    print(f"{name:<48}{figure:>8.3f}  {target:<9}{'met' if at_least <= figure <= at_most else 'MISSED'}")


few, many = ROWS["latch", 10], ROWS["latch", 10_000]
print()
show("CPU per event / Home Assistant's", ratio("cpu_us_per_event", "home-assistant"), at_most=1 / 10)
show("CPU per event / the floor's", ratio("cpu_us_per_event", "floor"), at_most=3)
show("Events a second / Home Assistant's", ratio("events_per_s", "home-assistant"), at_least=8)
show("Events a second / the floor's", ratio("events_per_s", "floor"), at_least=0.6)
show("Round trip p50 / Home Assistant's", ratio("p50_us", "home-assistant"), at_most=1 / 2)
show("Round trip p99 / Home Assistant's", ratio("p99_us", "home-assistant"), at_most=1 / 2)
show("Idle memory / Home Assistant's", ratio("idle_mib", "home-assistant"), at_most=1 / 7)
show("Loaded memory / Home Assistant's", ratio("loaded_mib", "home-assistant"), at_most=1 / 7)
show("Start / Home Assistant's", ratio("start_s", "home-assistant"), at_most=1 / 25)
show("CPU per event at 10,000 rules / at 10", many["cpu_us_per_event"] / few["cpu_us_per_event"], at_most=1.3)
growth = max(many[memory] - few[memory] for memory in ["idle_mib", "loaded_mib"])
show("KB for each further rule and its device", growth * 2**20 / 9990 / 1000, at_most=4)
