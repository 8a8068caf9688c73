"""A certificate for the test servers that speak TLS."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """Returns FOLDER/certificate.pem, for 127.0.0.1 alone, and its key. A restart keeps them."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    if not certificate.exists():
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=latch-test"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", str(certificate), "-keyout", str(key)]
        subprocess.run(["openssl", *options.split(), *files], check=True, capture_output=True)
    return certificate, key
