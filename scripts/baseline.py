"""What a user would write instead of cusweep, for inside one stack's container.

It builds each kernel for each target in turn, falls back to a lower target where the toolkit does not
know one, and has a later ptxas judge what NVRTC did not assemble. `benchmark.py` starts it.

It prints one JSON list of [case, target, status, route, cause].
"""

import argparse
import ctypes
import json
import subprocess
from pathlib import Path

BAD_OPTION = 5
Verdict = tuple[str, str | None, str | None]


class Nvrtc:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)
        self.assembles = self.version >= (11, 1)

    def build(self, source: str, target: int) -> tuple[int, str]:
        """The status, and the PTX if there is any."""
        options = [f"--gpu-architecture={'sm' if self.assembles else 'compute'}_{target}"]
        options += ["--ptxas-options=-v"] if self.version >= (11, 8) else []
        options += ["--no-cache"] if self.version >= (12, 9) else []
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        self.library.nvrtcCreateProgram(
            ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None
        )
        status = self.library.nvrtcCompileProgram(program, len(options), words)
        self.library.nvrtcGetPTXSize(program, ctypes.byref(size))
        ptx = ctypes.create_string_buffer(size.value + 1)
        self.library.nvrtcGetPTX(program, ptx)
        self.library.nvrtcDestroyProgram(ctypes.byref(program))
        return status, ptx.value.decode()


def assembles(assemblers: list[str], ptx: str, target: int) -> bool:
    Path("kernel.ptx").write_text(ptx)
    for ptxas in assemblers:
        words = [ptxas, "-v", "--gpu-name", f"sm_{target}", "kernel.ptx", "-o", "kernel.cubin"]
        ended = subprocess.run(words, capture_output=True, text=True, check=False)
        if "gpu-name" not in ended.stderr:
            return ended.returncode == 0
    raise SystemExit(f"no assembler knows sm_{target}")


def judge(
    nvrtc: Nvrtc, assemblers: list[str], case: str, source: str, target: int, built: int | None
) -> Verdict:
    if built is None or (case == "native-code" and built != target):
        return "fail", None, "compiler-arch-unsupported"
    route = "native" if built == target else "compatible" if built // 10 == target // 10 else "jit"
    status, ptx = nvrtc.build(source, built)
    is_judged = nvrtc.assembles and route != "jit"
    if status != 0 or not (
        is_judged or assembles(assemblers, ptx, target if route == "jit" else built)
    ):
        return "fail", None, "feature-unsupported"
    return "pass", "jit" if case == "ptx-jit" else route, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path, help="the JSON file that benchmark.py writes")
    job = json.loads(parser.parse_args().job.read_text())
    nvrtc, kernels, verdicts = Nvrtc(job["nvrtc"]), job["kernels"], []
    for target in job["targets"]:
        lower = [known for known in reversed(job["architectures"]) if known <= target]
        built = next(
            (arch for arch in lower if nvrtc.build(kernels["native-code"], arch)[0] != BAD_OPTION),
            None,
        )
        for case, source in kernels.items():
            verdicts.append(
                [
                    case,
                    f"sm_{target}",
                    *judge(nvrtc, job["assemblers"], case, source, target, built),
                ]
            )
    print(json.dumps(verdicts))


if __name__ == "__main__":
    main()
