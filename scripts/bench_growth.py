#!/usr/bin/env python3
"""Measures how `merge`, `report` and requirements grow from 100 to 1,000 of each.

The runs are made up: each is a copy of one real sweep, under its own stack, host and card.
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

SWEEP = (
    "--cuda 13.0.88 --arch sm_80 --case copy,triad,sgemm,mma-bf16 --device none --engine process"
)
SIZES = (100, 1000)
REPEATS = 3


def timed(words: list[str], code: int = 0) -> tuple[float, str]:
    """The median of some runs' seconds, and what the last printed."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        ended = subprocess.run(words, capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - start)
        if ended.returncode != code:
            raise SystemExit(f"{words[1]} exited with {ended.returncode}:\n{ended.stderr}")
    return statistics.median(times), ended.stdout + ended.stderr


def made_up_run(real: Path, out: Path, number: int) -> None:
    def renamed(name: str) -> str:
        text = (real / name).read_text().replace("cuda-13.0.88", f"cuda-13.0.{number}")
        return text.replace('"cuda": "13.0.88"', f'"cuda": "13.0.{number}"')

    card = {"name": f"Made-up {number}", "arch": "sm_80", "uuid": f"GPU-{number}", "ordinal": 0}
    gpu = card | {"sm_count": 1, "memory_bytes": 1 << 30}
    manifest = json.loads(renamed("run.json"))
    manifest["host"]["label"] = host = f"made-up-{number}"
    manifest["host"]["hardware"] = {"driver": None, "gpus": [gpu], "problem": None}
    built = [json.loads(line) | {"host": host} for line in renamed("records.jsonl").splitlines()]
    figure: dict[str, Any] = {"throughput": 100.0 + number, "unit": "GB/s"}
    ran = {"gpu": gpu, "evidence": "ran", "measurement": figure | {"problem": {}, "conditions": {}}}
    out.mkdir()
    (out / "run.json").write_text(json.dumps(manifest))
    records = built + [record | ran for record in built]
    (out / "records.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))


def measure(cusweep: str, folder: Path, size: int) -> dict[str, float]:
    runs = [str(folder / f"run-{number}") for number in range(size)]
    merged = str(folder / f"merged-{size}")
    merge, printed = timed([cusweep, "merge", *runs, "--out", merged])
    print(f"{size} runs: merge prints {printed.count(chr(10))} lines", flush=True)
    report, _ = timed([cusweep, "report", *runs, "--out", str(folder / "report.html")])

    # Each requirement names one stack. With nothing cached, no compiler takes any of the time.
    versions = [f"13.0.{number}" for number in range(size)]
    tables = "".join(f'[[require]]\ncuda = "{version}"\n' for version in versions)
    matrix = folder / "matrix.toml"
    matrix.write_text(f'arch = ["sm_80"]\n[[stack]]\ncuda = {json.dumps(versions)}\n{tables}')
    flags = ["--device", "none", "--engine", "process", "--offline", "--fresh"]
    start = ["env", f"CUSWEEP_CACHE={folder / 'empty'}", cusweep, "sweep", str(matrix)]
    required, _ = timed([*start, *flags, "--out", str(folder / "required")], code=1)
    return {"merge": merge, "report": report, "requirements": required}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build, such as target/release/cusweep")
    cusweep = shutil.which(parser.parse_args().binary)
    if not cusweep:
        parser.error("name a binary that exists")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timed([cusweep, "sweep", *SWEEP.split(), "--fresh", "--out", str(folder / "real")])
        for number in range(max(SIZES)):
            made_up_run(folder / "real", folder / f"run-{number}", number)
        few, many = (measure(cusweep, folder, size) for size in SIZES)
    for what, seconds in few.items():
        print(
            f"{what:12} {seconds:6.3f} s, then {many[what]:6.3f} s: {many[what] / seconds:.1f} times"
        )


if __name__ == "__main__":
    main()
