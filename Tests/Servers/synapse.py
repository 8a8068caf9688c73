"""Runs a real Synapse, named `home.test`, on which anyone may register. scripts/install-test-servers installs it.

Usage: synapse.py PORT FOLDER

An account may send 100 messages at once, and then one every ten minutes.
"""

import base64
import json
import os
import sys
from pathlib import Path

PYTHON = Path(__file__).resolve().parents[2] / ".tools/synapse/bin/python"


def main() -> None:
    port, folder = int(sys.argv[1]), Path(sys.argv[2]).resolve()
    key = folder / "signing.key"
    if not key.exists():
        key.write_text(f"ed25519 test {base64.b64encode(os.urandom(32)).decode().rstrip('=')}\n")
    ample = {"per_second": 1000, "burst_count": 1000}
    settings = {
        "server_name": "home.test",
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key_path": str(key),
        "macaroon_secret_key": "test",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_message": {"per_second": 1 / 600, "burst_count": 100},
        "rc_registration": ample,
        "rc_room_creation": ample,
        "rc_joins": {"local": ample},
        "rc_login": {"address": ample, "account": ample},
    }
    (folder / "homeserver.yaml").write_text(json.dumps(settings))
    os.chdir(folder)
    os.execv(PYTHON, [str(PYTHON), "-m", "synapse.app.homeserver", "--config-path", "homeserver.yaml"])


if __name__ == "__main__":
    main()
