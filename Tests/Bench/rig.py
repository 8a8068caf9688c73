"""What the benchmarks that only concern Latch share. They use the end-to-end tests' harness."""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write_rules(count, port, file):
    file.parent.mkdir(exist_ok=True)
    subprocess.run([sys.executable, HERE / "latch-rules.py", str(count), str(port), file], check=True)
    return file


def figure(pid, file, name):
    """A number from /proc, such as `status` `VmRSS`; 0 if the process has just ended."""
    found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def usage_at_exit(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage
