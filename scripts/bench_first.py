#!/usr/bin/env python3
"""Measures when the default sweep gives its first verdict, from an empty cache. It downloads 1.3 GB."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build, such as target/release/cusweep")
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as folder:
        records, first = Path(folder, "run/records.jsonl"), None
        env = os.environ | {"CUSWEEP_CACHE": f"{folder}/cache"}
        start = time.monotonic()
        words = [binary, "sweep", "--out", str(records.parent)]
        with subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL) as sweep:
            while first is None and sweep.poll() is None:
                time.sleep(0.05)
                if records.exists() and re.search('"status":"(pass|fail)"', records.read_text()):
                    first = time.monotonic() - start
        whole = time.monotonic() - start
    if sweep.returncode != 0 or first is None:
        raise SystemExit(f"the sweep exited with {sweep.returncode}")
    print(f"the first verdict came after {first:.1f} s of {whole:.1f} s, or {first / whole:.0%}")


if __name__ == "__main__":
    main()
