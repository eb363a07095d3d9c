#!/usr/bin/env python3
"""Measures the harness's time and memory for a plan of this many records.

The stacks differ only in a cuDNN that no case needs, so one NVRTC wheel serves them all.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(
    words: list[str], code: int = 0, env: dict[str, str] | None = None
) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak memory in MB."""
    start = time.monotonic()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(words, stdout=quiet, stderr=quiet, env=os.environ | (env or {}))
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != code:
        sys.exit(f"{' '.join(words)} exited with {child.returncode}")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def sweep(cusweep: str, out: Path, stacks: int, flags: str) -> list[str]:
    matrix = out.with_suffix(".toml")
    cudnn = [f"9.19.{number}" for number in range(stacks)]
    matrix.write_text(f'[[stack]]\ncuda = "13.0.88"\ncudnn = {json.dumps(cudnn)}\n')
    return [cusweep, "sweep", str(matrix), "--device", "none", "--out", str(out), *flags.split()]


def scale(cusweep: str, folder: Path, wanted: int) -> None:
    """Compiling that many cells would take hours, so one stack's real records are copied."""
    flags = "--engine process --case !cublas-*,!cudnn-*"
    measure(sweep(cusweep, folder / "real", 1, flags))
    real = [json.loads(line) for line in (folder / "real/records.jsonl").read_text().splitlines()]
    stacks = -(-wanted // len(real))
    out = folder / "large"
    large = sweep(cusweep, out, stacks, f"{flags} --offline")

    def show(what: str, figures: tuple[float, float, float]) -> None:
        clock, cpu, memory = figures
        print(
            f"{stacks * len(real)} records, {what}: {clock:.1f} s, {cpu:.1f} s of CPU, {memory:.0f} MB"
        )

    show("all errors", measure(large, 3, {"CUSWEEP_CACHE": str(folder / "empty")}))
    with (out / "records.jsonl").open("w") as file:
        for stack in json.loads((out / "run.json").read_text())["plan"]["stacks"]:
            file.writelines(json.dumps(record | {"stack": stack["id"]}) + "\n" for record in real)
    (out / "report.html").unlink()
    show("resumed and reported", measure(large))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build, such as target/release/cusweep")
    parser.add_argument("records", type=int, help="how many, such as 100000")
    arguments = parser.parse_args()
    binary = shutil.which(arguments.binary)
    if not binary or arguments.records < 1:
        parser.error("name a binary that exists, and at least one record")
    with tempfile.TemporaryDirectory() as folder:
        scale(str(Path(binary).resolve()), Path(folder), arguments.records)


if __name__ == "__main__":
    main()
