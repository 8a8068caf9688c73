"""Runs a real ngIRCd without its penalties for fast clients.

Usage: ngircd.py PORT FOLDER [--password PASSWORD] [--tls-port PORT]

On the TLS port, clients must trust FOLDER/certificate.pem.
"""

import argparse
import os
import subprocess
from pathlib import Path

from self_signed import make_certificate


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("port")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--password", default="")
    parser.add_argument("--tls-port")
    options = parser.parse_args()
    sections: dict[str, dict[str, object]] = {
        "Global": {
            "Name": "irc.test",
            "Info": "Test",
            "Listen": "127.0.0.1",
            "Ports": options.port,
            "MotdPhrase": "Hi",
            "Password": options.password,
        },
        "Limits": {"MaxConnectionsIP": 0, "MaxPenaltyTime": 0, "MaxJoins": 0, "MaxNickLength": 20},
        "Options": {"DNS": "no", "Ident": "no", "PAM": "no", "IncludeDir": ""},
    }
    if options.tls_port:
        certificate, key = make_certificate(options.folder)
        # Left to itself, the server spends many seconds on finding a prime.
        group = options.folder / "group.pem"
        command = "openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out"
        subprocess.run([*command.split(), str(group)], check=True)
        sections["SSL"] = {"CertFile": certificate, "KeyFile": key, "DHFile": group, "Ports": options.tls_port}
    configuration = options.folder / "ngircd.conf"
    with configuration.open("w") as file:
        for section, settings in sections.items():
            file.write(f"[{section}]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))
    os.environ["PATH"] += ":/usr/sbin"
    os.execvp("ngircd", ["ngircd", "--nodaemon", "--config", str(configuration)])


if __name__ == "__main__":
    main()
