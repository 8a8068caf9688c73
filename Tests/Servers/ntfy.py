"""Runs a real ntfy, which keeps its messages across restarts. scripts/install-test-servers installs it.

Usage: ntfy.py PORT FOLDER [OPTION of `ntfy serve`]...
"""

import os
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / ".tools/ntfy/bin/ntfy"


def main() -> None:
    port, folder = sys.argv[1], Path(sys.argv[2])
    (folder / "server.yml").touch()
    options = [
        "--config",
        f"{folder}/server.yml",
        "--listen-http",
        f"127.0.0.1:{port}",
        "--cache-file",
        f"{folder}/cache.db",
    ]
    os.execv(PROGRAM, [str(PROGRAM), "serve", *options, *sys.argv[3:]])


if __name__ == "__main__":
    main()
