#!/usr/bin/env python3
"""Checks cusweep on a real GPU: against the card's limits, PyTorch, other compilers and itself.

Needs only the cusweep binary, a CUDA folder and PyTorch. Prints a table of ratios, and exits 0
when every target is met, 1 when one is missed or not measured, and 2 when it cannot start.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib
import importlib.util
import itertools
import json
import math
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

# Leaves room within eight minutes to stop a step, and to write the table.
RUN_LIMIT_S = 460
# A step that hangs must not take the time of all that follow it.
STEP_LIMIT_S = 170
STOP_LIMIT_S = 5
# The probe asks the driver for things that may be refused. The padding keeps an overrun out of the
# next buffer, where it would go unseen.
SANITIZER_FLAGS = ["--tool=memcheck", "--report-api-errors=no", "--padding=256"]
TORCH_WORKER = "--time-torch"
OWN_FILES = re.compile(r"(first|second|sanitizer|stack-\d+)(\.toml)?|torch\.jsonl|ratios\.txt")

GEMM_TYPES = {
    "cublas-sgemm": "float32",
    "cublas-dgemm": "float64",
    "cublas-gemm-tf32": "float32",
    "cublas-gemm-fp16": "float16",
    "cublas-gemm-bf16": "bfloat16",
}
SEARCHED = ["cublas-lt-bf16", "cublas-lt-fp8"]
ATTENTION = ["cudnn-attention", "cudnn-attention-causal"]
FP16_CONVOLUTIONS = ["cudnn-conv-fp16", "cudnn-graph-conv-fp16"]
AGAINST_TORCH = ["copy", "triad", *SEARCHED, *ATTENTION, *GEMM_TYPES, "cudnn-conv"]
AGAINST_TORCH += FP16_CONVOLUTIONS
# The bf16 operations of one of Hopper's multiprocessors in a cycle.
WGMMA_A_CYCLE = 4096

# These have HBM, and their clocks stay near the rated one.
DATA_CENTRE = (80, 90, 100, 103)
# The dense fp16 rate of an architecture's tensor cores, over its fp32 rate.
TENSOR_OVER_FP32 = {70: 8, 75: 8, 80: 16, 86: 4, 89: 4, 90: 16, 100: 32, 103: 32, 120: 4}
# Each figure's limit where its record has no peak: multiples of the card's fp32 or tensor rate.
MEMORY = ["copy", "triad", "reduce", "transpose", "cp-async", "clusters"]
MEMORY += ["tma-copy", "cublas-skinny-bf16", "cudnn-pool", "cudnn-softmax"]
TIMES_FP32 = {
    **dict.fromkeys(["host-to-device", "device-to-host"], 0.02),
    **dict.fromkeys(["atomics", "atomics-fp64"], 0.25),
    **dict.fromkeys(["l2-bandwidth", "shuffle-sync", "shuffle-legacy", "fma-fp64"], 0.5),
    **dict.fromkeys(["shared-bandwidth", "fma-fp32", "sgemm", "cublas-sgemm", "cublas-dgemm"], 1),
    "mma-fp64": 1,
    **dict.fromkeys(["fma-fp16", "dp4a"], 4),
    # Winograd and FFT cannot do with less than one of a 3 x 3 filter's nine multiplications.
    **dict.fromkeys(["cudnn-conv", "cudnn-conv-backward-data", "cudnn-conv-backward-filter"], 9),
}
TIMES_TENSOR = {
    **dict.fromkeys(["mma-tf32", "cublas-gemm-tf32"], 0.5),
    **dict.fromkeys(["wmma-fp16", "mma-fp16", "mma-bf16"], 1),
    **dict.fromkeys(["cublas-gemm-fp16", "cublas-gemm-bf16"], 1),
    **dict.fromkeys(["wgmma-bf16", "tcgen05-bf16", "cublas-lt-bf16", *ATTENTION], 1),
    **dict.fromkeys(["mma-int8", "mma-fp8", "wgmma-fp8", "cublas-lt-fp8", "cublas-lt-int8"], 2),
    **dict.fromkeys(["mma-fp4", "cublas-lt-fp4"], 6),
    **dict.fromkeys(FP16_CONVOLUTIONS, 9),
}
# For these, faster is lower: microseconds and milliseconds.
SHORTEST = {"launch-latency": 0.1, "ptx-jit": 0.1}
TIMED = [*MEMORY, *TIMES_FP32, *TIMES_TENSOR, *SHORTEST]
CASES = ["native-code", "byte-bits", "cublas-load", "cudnn-load", *TIMED]
# The ways in which a stack may honestly decline work that the vendors' tables rule out.
REFUSALS = ("feature-unsupported", "compiler-arch-unsupported", "ptx-too-new")

Record = dict[str, Any]
Records = dict[str, Record]


class Row(NamedTuple):
    check: str
    value: float | None
    lowest: float | None = None
    highest: float | None = None
    note: str = ""

    def verdict(self) -> str:
        if self.value is None:
            return "NOT MEASURED"
        if self.lowest is None and self.highest is None:
            return "no target"
        too_low = self.lowest is not None and self.value < self.lowest
        too_high = self.highest is not None and self.value > self.highest
        return "MISSED" if too_low or too_high else "met"

    def is_miss(self) -> bool:
        return self.verdict() in ("MISSED", "NOT MEASURED")

    def __str__(self) -> str:
        digits = 0 if isinstance(self.value, int) else 3
        shown = "" if self.value is None else f"{self.value:.{digits}f}"
        bounds = [(">=", self.lowest), ("<=", self.highest)]
        target = " ".join(f"{sign} {at:g}" for sign, at in bounds if at is not None)
        note = f": {' '.join(self.note.split())[:200]}" if self.note else ""
        return f"{self.check:<56} {shown:>8}  {target:<16} {self.verdict()}{note}"


def ratio(above: float | None, below: float | None) -> float | None:
    """Nothing, unless both are real figures: NaN would pass every comparison with a bound."""
    if above is None or below is None or not (0 < above < math.inf and 0 < below < math.inf):
        return None
    return above / below


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = (value or {}).get(key)
    return value


def read_cases(file: Path) -> Records:
    """The lines of a JSONL file by case, less one that a kill cut short."""
    records = {}
    for line in file.read_bytes().splitlines() if file.is_file() else []:
        with contextlib.suppress(ValueError):
            record = json.loads(line)
            records[record["case"]] = record
    return records


def chosen(patterns: list[str]) -> list[str]:
    """The cases that `cusweep sweep --case` takes these patterns to mean."""
    spelt = [pattern.strip().lower().replace("_", "-") for pattern in patterns]
    barred = [pattern[1:].strip() for pattern in spelt if pattern.startswith("!")]
    asked = [pattern for pattern in spelt if not pattern.startswith("!")] or ["*"]

    def matches(case: str, some: list[str]) -> bool:
        return any(pattern == "all" or fnmatchcase(case, pattern) for pattern in some)

    return [case for case in CASES if matches(case, asked) and not matches(case, barred)]


def has_library(folders: list[Path], name: str) -> bool:
    """Looks as deep as cusweep does, and not among stubs or other installations."""
    return any(
        {"stubs", "compat", "envs", "pkgs"}.isdisjoint(file.relative_to(folder).parts)
        for depth, folder in itertools.product(range(7), folders)
        for file in folder.glob("*/" * depth + f"lib{name}.so*")
    )


class Clock:
    """Runs the steps, until the time is up or a signal comes."""

    def __init__(self, seconds: float, write_table: Callable[[], object]) -> None:
        self.end = time.monotonic() + seconds
        self.write_table = write_table
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.stop)

    def stop(self, *_: object) -> None:
        self.end = -math.inf

    def run(self, command: list[str], **env: str) -> tuple[float | None, str]:
        """The seconds that a command took to succeed, or else what became of it."""
        start = time.monotonic()
        if start >= self.end:
            return None, "not reached"
        process = subprocess.Popen(command, stdout=sys.stderr, env={**os.environ, **env})
        while process.poll() is None and time.monotonic() < min(self.end, start + STEP_LIMIT_S):
            time.sleep(0.02)
        if process.returncode == 0:
            return time.monotonic() - start, ""
        if process.returncode is not None:
            return None, f"exited with {process.returncode}"
        process.terminate()
        # Now, since whoever sent a signal may not wait. A process stuck in the driver may never die.
        self.write_table()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(STOP_LIMIT_S)
        process.kill()
        return None, "cut off"


class Sweep:
    """One stack on the first GPU, and what its run folder holds."""

    def __init__(self, out: Path, folders: list[Path], patterns: list[str]) -> None:
        self.out, self.name, self.folders = out, out.name, folders
        self.absent = [name for name in ("cublas", "cudnn") if not has_library(folders, name)]
        self.patterns = [*patterns, *(f"!{name}-*" for name in self.absent), "!peer-*"]
        # Its record holds the peak by which most other figures are judged.
        if not all(pattern.strip().startswith("!") for pattern in patterns):
            self.patterns.append("fma-fp32")
        self.seconds: float | None = None
        self.trouble = "not reached"
        self.records: Records = {}

    def run(self, binary: str, clock: Clock, wrapper: list[str]) -> None:
        matrix = self.out.with_suffix(".toml")
        listed = json.dumps([str(folder) for folder in self.folders], ensure_ascii=False)
        matrix.write_text(f"[[stack]]\ndir = {listed}\n", encoding="utf-8")
        command = [binary, "sweep", str(matrix), "--engine", "process", "--device", "0"]
        command += ["--arch", "none", "--require-gpu", "--offline", "--no-reuse"]
        command += ["--timeout", "60s", "--case", ",".join(self.patterns), "--out", str(self.out)]
        command += [f"--probe-wrapper={word}" for word in wrapper]
        self.trouble = "cut off"
        self.seconds, self.trouble = clock.run(command)

    def read(self) -> None:
        self.records = read_cases(self.out / "records.jsonl")

    def first_of(self, *keys: str) -> Any:
        return next(filter(None, (dig(record, *keys) for record in self.records.values())), None)

    def arch(self) -> int:
        return int(re.sub(r"\D", "", self.first_of("gpu", "arch") or "0"))

    def measured(self, case: str, *keys: str) -> Any:
        return dig(self.records, case, "measurement", *keys)

    def is_ruled_out(self, case: str) -> bool:
        """Whether the case was declined, and was never meant to work on this card and stack."""
        record = self.records.get(case, {})
        if record.get("status") != "fail" or record.get("cause") not in REFUSALS:
            return False
        if record.get("expected"):
            return bool(record["expected"] == "fail")
        # The tables are silent on these, and on a toolkit that is newer than they are.
        if case == "cublas-gemm-tf32" or fnmatchcase(case, "cublas-*-bf16"):
            return self.arch() < 80
        if case == "cublas-lt-int8":
            return self.arch() < 75
        return case == "shuffle-legacy" and self.arch() >= 70

    def failures(self) -> Iterator[Row]:
        """A count of the cases that should work and did not, then each of them."""
        reasons = {}
        for case in dict.fromkeys([*chosen(self.patterns), *self.records]):
            record = self.records.get(case, {"status": "no record"})
            evidence = "loaded" if case.endswith("-load") else "ran"
            works = (record["status"], record.get("evidence")) == ("pass", evidence)
            if not works and not self.is_ruled_out(case):
                words = [record.get(key) for key in ("status", "evidence", "cause", "message")]
                reasons[case] = ", ".join(filter(None, words))
            for warning in record.get("warnings", []):
                if warning.startswith(("cuDNN's algorithm", "cuBLASLt's algorithm")):
                    reasons.setdefault(case, warning)
        ran = any(r["status"] == "pass" and r.get("gpu") for r in self.records.values())
        note = "" if ran else f"no case ran on the GPU. {self.trouble}"
        count = len(reasons) if ran else None
        yield Row(f"{self.name}: cases that should work and did not", count, None, 0, note)
        # A sick GPU gives every case the same reason.
        for reason in dict.fromkeys(reasons.values() if self.records else []):
            cases = [case for case in reasons if reasons[case] == reason]
            yield Row(f"{self.name}: {', '.join(cases)}", len(cases), None, 0, reason)

    def share(self, case: str) -> Row:
        """A case's figure, against the most that the hardware could do."""
        figure, arch = self.measured(case, "throughput"), self.arch()
        if case in SHORTEST:
            check = f"{self.name}: {case}, {self.measured(case, 'unit')}"
            return Row(check, ratio(figure, 1), SHORTEST[case])
        peak = self.measured(case, "peak", "value")
        basis = f"{self.measured(case, 'peak', 'kind')} peak" if peak else "peak"
        tensor = TENSOR_OVER_FP32.get(arch, 2 if arch < 70 else 32)
        multiple = TIMES_FP32.get(case) or TIMES_TENSOR.get(case, 0) * tensor
        if not peak and multiple:
            peak = multiple * (self.measured("fma-fp32", "peak", "value") or 0)
            basis = f"{multiple:g} x fp32 peak"
        # Multiprocessors may boost past the clock that a peak is rated at. Memory does not.
        highest = 1 if case in MEMORY else 1.1 if arch in DATA_CENTRE else 1.3
        note = "" if peak or figure is None else "no peak is known for it on this GPU"
        return Row(
            f"{self.name}: {case}, share of {basis}", ratio(figure, peak), None, highest, note
        )

    def timed(self) -> list[str]:
        """The cases that have a figure, or that passed and owe one."""
        passed = [case for case, record in self.records.items() if record["status"] == "pass"]
        return [case for case in passed if case in TIMED or self.measured(case)]

    def heading(self) -> Iterator[Row]:
        yield from self.failures()
        yield Row(f"{self.name}: seconds with compiling", self.seconds, None, 30, self.trouble)


def first_rows(first: Sweep, cases: list[str]) -> Iterator[Row]:
    yield from first.heading()
    for name in first.absent:
        if any(case.startswith(name) for case in cases):
            yield Row(f"first: {name}-*", None, note=f"the stack has no lib{name}")
    lowest = {"fma-fp32": 0.90, "triad": 0.88 if first.arch() in DATA_CENTRE else None}
    if first.arch() == 90:
        lowest |= {"triad": 0.90, "tma-copy": 0.90}
    owed = [case for case in lowest if case in cases and not first.is_ruled_out(case)]
    for case in dict.fromkeys([*owed, *first.timed()]):
        row = first.share(case)
        yield row._replace(lowest=lowest.get(case, row.lowest))
    if first.arch() == 90 and "wgmma-bf16" in cases and not first.is_ruled_out("wgmma-bf16"):
        # Under the power cap, the clock is well below the one that the datasheet's peak assumes.
        megahertz = first.measured("wgmma-bf16", "conditions", "sm_clock_mhz") or 0
        peak = WGMMA_A_CYCLE * (first.first_of("gpu", "sm_count") or 0) * megahertz / 1e3
        share = ratio(first.measured("wgmma-bf16", "throughput"), peak)
        # Well over the peak, the clock that was read is not the one at which it ran.
        yield Row("first: wgmma-bf16 over the peak at its clock", share, 0.90, 1.05)


def torch_rows(first: Sweep, cases: list[str], file: Path) -> Iterator[Row]:
    timed = read_cases(file)
    for case in AGAINST_TORCH:
        if case in cases and not first.is_ruled_out(case):
            speed = ratio(dig(timed, case, "seconds"), first.measured(case, "timing", "median_s"))
            # At twice PyTorch's speed, the two sides are not timing the same work.
            note = dig(timed, case, "error") or ""
            yield Row(
                f"{case}, speed over PyTorch's", speed, 1 if case in SEARCHED else 0.98, 2, note
            )


def later_rows(later: Sweep, first: Sweep, repeats: bool) -> Iterator[Row]:
    """A sweep that `repeats` the first must agree with it. Another stack is only compared."""
    yield from later.heading()
    yield from filter(Row.is_miss, map(later.share, later.timed()))
    for case in (case for case in later.timed() if case in first.timed()):
        value = ratio(later.measured(case, "throughput"), first.measured(case, "throughput"))
        # The JIT wait is one sample of the host's time.
        bounds = (0.99, 1.01) if repeats and case != "ptx-jit" else (None, None)
        yield Row(f"{case}, {later.name} run over first", value, *bounds)


def sanitizer_rows(sweep: Sweep) -> Iterator[Row]:
    """Only the sanitizer's own summary, in the log of each probe, shows that it was watching."""
    yield from sweep.failures()
    files = {sweep.out / r["log"] for r in sweep.records.values() if r.get("gpu") and r.get("log")}
    logs = [f.read_text("utf-8", "replace") if f.is_file() else "" for f in sorted(files)]
    counts = [re.findall(r"ERROR SUMMARY: (\d+) error", log) for log in logs]
    complaints = re.findall(r"^=+ ((?:Error|Invalid).*)", "\n".join(logs), re.MULTILINE)
    errors: int | None = max(sum(map(int, itertools.chain(*counts))), len(complaints))
    notes = [sweep.trouble, *complaints[:1]]
    if not logs or not all(counts):
        errors, notes = None, [*notes, "a log has no ERROR SUMMARY" if logs else ""]
    elif sweep.trouble and not errors:
        errors = None
    yield Row("sanitizer: errors", errors, None, 0, ". ".join(filter(None, notes)))


def uniform(torch: Any, *shape: int, dtype: str = "float32") -> Any:
    return torch.empty(shape, dtype=getattr(torch, dtype), device="cuda").uniform_(-1, 1)


def searched_shapes(side: int, sm_count: int) -> list[tuple[int, ...]]:
    """The shapes of the `cublas-lt-*` cases."""
    full = [(8192, 8192, 8192), (16384, 8192, 8192), (2048, 2048, 13312)]
    full += [(sm_count // 2 * 128, 4096, 8192), (sm_count // 4 * 128, 1024, 14336)]
    return [tuple(128 * math.ceil(max(n * side // 8192, 1) / 128) for n in it) for it in full]


def best_product(torch: Any, record: Record) -> float:
    """The seconds that cusweep's best shape would take at the rate of PyTorch's best."""
    sizes = record["measurement"]["problem"]
    best = tuple(sizes[f"best_{name}"] for name in "mnk")
    shapes = searched_shapes(sizes["side"], record["gpu"]["sm_count"])
    if best not in shapes:
        raise RuntimeError(f"cusweep searched other shapes than this script, such as {best}")

    def seconds(m: int, n: int, k: int) -> float:
        # By rows, as PyTorch has it, this is cuBLAS's TN product.
        x, w = (uniform(torch, rows, k, dtype="bfloat16") for rows in (n, m))
        call = functools.partial(torch.mm, x, w.t())
        if record["case"] == "cublas-lt-fp8":
            x, w = (it.to(torch.float8_e4m3fn) for it in (x, w))
            one = torch.ones((), device="cuda")
            how = {"scale_a": one, "scale_b": one, "out_dtype": torch.bfloat16}
            call = functools.partial(torch._scaled_mm, x, w.t(), **how, use_fast_accum=True)
        return median_seconds(torch, call)

    return min(seconds(*shape) * (math.prod(best) / math.prod(shape)) for shape in shapes)


def best_attention(torch: Any, record: Record) -> float:
    """The seconds of the fastest of PyTorch's back ends that takes the work."""
    sizes, choice = record["measurement"]["problem"], torch.nn.attention
    q, k, v = (
        uniform(torch, *(sizes[it] for it in ("batch", heads, "tokens", "width")), dtype="bfloat16")
        for heads in ("heads", "kv_heads", "kv_heads")
    )
    how = {"is_causal": record["case"].endswith("causal")}
    how |= {"enable_gqa": True} if sizes["kv_heads"] < sizes["heads"] else {}
    call = functools.partial(torch.nn.functional.scaled_dot_product_attention, q, k, v, **how)
    timed = []
    for name in ("CUDNN_ATTENTION", "FLASH_ATTENTION", "EFFICIENT_ATTENTION"):
        with (
            contextlib.suppress(RuntimeError),
            choice.sdpa_kernel(getattr(choice.SDPBackend, name)),
        ):
            timed.append(median_seconds(torch, call))
    if not timed:
        raise RuntimeError("none of PyTorch's fused back ends takes this attention")
    return min(timed)


def workload(torch: Any, case: str, sizes: dict[str, int]) -> Callable[[], Any]:
    """PyTorch's way to do a case's work, at the sizes that cusweep chose."""
    random = functools.partial(uniform, torch)
    torch.backends.cuda.matmul.allow_tf32 = case == "cublas-gemm-tf32"
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if case in ("copy", "triad"):
        a, b, c = (random(sizes["elements"]) for _ in range(3))
        if case == "copy":
            return lambda: a.copy_(b)
        return lambda: torch.add(b, c, alpha=0.7, out=a)
    if case in GEMM_TYPES:
        a, b, c = (random(sizes["n"], sizes["n"], dtype=GEMM_TYPES[case]) for _ in range(3))
        return lambda: torch.matmul(a, b, out=c)
    x, w = random(sizes["batch"], 128, 28, 28), random(128, 128, 3, 3)
    if case in FP16_CONVOLUTIONS:
        x, w = (t.half().contiguous(memory_format=torch.channels_last) for t in (x, w))
    return lambda: torch.nn.functional.conv2d(x, w, padding=1)


def median_seconds(torch: Any, call: Callable[[], Any]) -> float:
    """Times as cusweep does: L2 flushed, the stream held while the work is queued, by events."""
    l2 = getattr(torch.cuda.get_device_properties(0), "L2_cache_size", 128 << 20)
    flush = torch.empty(2 * l2, dtype=torch.uint8, device="cuda")
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def samples(seconds: float) -> Iterator[float]:
        end, count = time.monotonic() + seconds, 0
        while count < 3 or time.monotonic() < end:
            flush.fill_(255)
            torch.cuda._sleep(400_000)
            start.record()
            call()
            stop.record()
            torch.cuda.synchronize()
            count += 1
            yield start.elapsed_time(stop) / 1e3

    call()
    list(samples(0.05))
    return statistics.median(samples(0.4))


def time_torch(out: Path) -> None:
    """The body of PyTorch's process. Each case is written at once, so a crash costs no other."""
    torch = importlib.import_module("torch")
    records = read_cases(out / "first" / "records.jsonl")
    for case in AGAINST_TORCH:
        if sizes := dig(records, case, "measurement", "problem"):
            result: Record = {"case": case}
            try:
                if case in SEARCHED:
                    result["seconds"] = best_product(torch, records[case])
                elif case in ATTENTION:
                    result["seconds"] = best_attention(torch, records[case])
                else:
                    result["seconds"] = median_seconds(torch, workload(torch, case, sizes))
            # A PyTorch without CUDA raises AssertionError, and an old one lacks names or arguments.
            except (RuntimeError, AssertionError, AttributeError, TypeError) as error:
                result["error"] = str(error)
            with (out / "torch.jsonl").open("a", encoding="utf-8") as file:
                print(json.dumps(result), file=file)


def torch_folders() -> list[Path]:
    spec = importlib.util.find_spec("torch")
    roots = [Path(spec.origin).parent] if spec and spec.origin else []
    places = [place for root in roots for place in (root.parent / "nvidia", root / "lib")]
    return [place.resolve() for place in places if place.is_dir()]


def find_stacks(cuda: list[Path], named: list[list[Path]]) -> list[list[Path]]:
    """PyTorch's libraries lead the first, so that both sides call the same cuBLAS and cuDNN."""
    torch = torch_folders()
    bundled = sorted(Path(__file__).resolve().parent.glob("compilers/*"))
    stacks = [[*torch, *cuda], *named, *([folder] for folder in bundled if folder.is_dir())]
    if has_library(torch, "nvrtc") and has_library(cuda, "nvrtc"):
        # In the first stack, PyTorch's compiler hides the toolkit's.
        stacks.append(cuda)
    return [stack for at, stack in enumerate(stacks) if stack and stack not in stacks[:at]]


def set_aside(out: Path) -> None:
    """Moves an earlier check's results away, so that a step that never starts cannot show them."""
    stale = [path for path in out.iterdir() if OWN_FILES.fullmatch(path.name)]
    old = next(path for n in itertools.count(1) if not os.path.lexists(path := out / f"old-{n}"))
    for path in stale:
        old.mkdir(exist_ok=True)
        path.rename(old / path.name)


def check(arguments: argparse.Namespace, stacks: list[list[Path]]) -> int:
    out, patterns = arguments.out.resolve(), arguments.case.split(",")
    first, second = (Sweep(out / name, stacks[0], patterns) for name in ("first", "second"))
    others = [Sweep(out / f"stack-{n}", stack, patterns) for n, stack in enumerate(stacks[1:], 2)]
    watched = Sweep(out / "sanitizer", stacks[0], [*patterns, "!cublas-*", "!cudnn-*"])
    places = [str(folder / "bin") for stack in stacks for folder in stack]
    sanitizer = shutil.which("compute-sanitizer", path=os.pathsep.join(places + os.get_exec_path()))

    def write_table() -> tuple[str, int]:
        for sweep in (first, *others, second, watched):
            sweep.read()
        cases = chosen(patterns)
        rows = [*first_rows(first, cases), *torch_rows(first, cases, out / "torch.jsonl")]
        for sweep in (*others, second):
            rows += later_rows(sweep, first, repeats=sweep is second)
        rows += sanitizer_rows(watched) if sanitizer else []
        lines = [f"GPU: {first.first_of('gpu', 'name') or 'no GPU'!r}"]
        for sweep in (first, *others):
            folders = ", ".join(repr(str(folder)) for folder in sweep.folders)
            lines.append(f"{sweep.name} is CUDA {sweep.first_of('cuda') or '?'} in {folders}")
        lines += map(str, rows)
        lines += [] if sanitizer else ["compute-sanitizer is not installed, and was not run."]
        lines += [] if cases == CASES else [f"Only --case {arguments.case!r} was checked."]
        misses = sum(row.is_miss() for row in rows)
        table = "\n".join([*lines, f"Missed or not measured: {misses} of {len(rows)}"])
        (out / "ratios.new").write_text(table + "\n", encoding="utf-8")
        (out / "ratios.new").replace(out / "ratios.txt")
        return table, misses

    clock = Clock(min(arguments.seconds, RUN_LIMIT_S), write_table)
    write_table()
    first.run(arguments.binary, clock, [])
    write_table()
    if uuid := first.first_of("gpu", "uuid"):
        trouble = "it is not installed"
        if importlib.util.find_spec("torch"):
            # By UUID, since PyTorch counts the cards from the fastest and cusweep by their slots.
            worker = [sys.executable, __file__, TORCH_WORKER, str(out)]
            _, trouble = clock.run(worker, CUDA_VISIBLE_DEVICES=uuid)
        if trouble:
            print(f"PyTorch was not measured in full: {trouble}", file=sys.stderr)
    for sweep in (*others, second):
        write_table()
        sweep.run(arguments.binary, clock, [])
    if sanitizer:
        write_table()
        watched.run(arguments.binary, clock, [os.path.abspath(sanitizer), *SANITIZER_FLAGS])
    table, misses = write_table()
    print(table)
    return int(misses > 0)


def stack_argument(typed: str) -> list[Path]:
    parts = [typed] if os.path.isdir(typed) else typed.split(",")
    for part in parts:
        if not os.path.isdir(part):
            raise argparse.ArgumentTypeError(f"{part!r} is not a folder")
    return [Path(part).resolve() for part in parts]


def main() -> int:
    if sys.argv[1:2] == [TORCH_WORKER]:
        time_torch(Path(sys.argv[2]))
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("binary", help="the cusweep binary")
    add("cuda", nargs="*", type=Path, default=[Path("/usr/local/cuda")], help="the first stack")
    more = "a further stack, as one folder or several with commas. Repeat it for more"
    add("--stack", action="append", type=stack_argument, default=[], metavar="LIST", help=more)
    add("--out", type=Path, default=Path("gpu-check"), help="the folder for the results")
    add("--case", default="*", help="as for cusweep sweep")
    add("--seconds", type=int, default=RUN_LIMIT_S, help=f"stop sooner than after {RUN_LIMIT_S}")
    arguments = parser.parse_intermixed_args()
    for folder in (folder for folder in arguments.cuda if not folder.is_dir()):
        print(f"note: {folder} is not a folder, and is left out", file=sys.stderr)
    cuda = [folder.resolve() for folder in arguments.cuda if folder.is_dir()]
    if not (stacks := find_stacks(cuda, arguments.stack)):
        parser.error("found no CUDA folder and no PyTorch. Name the folder after the binary")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
        set_aside(arguments.out)
        return check(arguments, stacks)
    except OSError as error:
        parser.error(f"{error}. Check the binary's path and --out")


if __name__ == "__main__":
    sys.exit(main())
