"""Runs a real ntfy, which keeps its messages across restarts. scripts/install-test-servers installs it.

Usage: ntfy.py PORT FOLDER [--login USER:PASSWORD] [OPTION of `ntfy serve`]...
"""

import os
import subprocess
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
    rest = sys.argv[3:]
    if rest[:1] == ["--login"]:
        user, password = rest[1].split(":", 1)
        typed = f"{password}\n{password}\n"
        hashed = subprocess.check_output([PROGRAM, "user", "hash"], input=typed, text=True).strip()
        options += ["--auth-file", f"{folder}/users.db", "--auth-default-access", "deny-all"]
        options += ["--auth-users", f"{user}:{hashed}:user", "--auth-access", f"{user}:*:rw"]
        rest = rest[2:]
    os.execv(PROGRAM, [str(PROGRAM), "serve", *options, *rest])


if __name__ == "__main__":
    main()
