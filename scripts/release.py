#!/usr/bin/env python3
"""Builds a wheel and an archive for each platform, and their checksums. It publishes nothing.

It runs on Linux, with Rust and pip. zig links for glibc 2.17 and for Windows. A platform's standard
library comes from `rustup target add`, or else is built from the component rust-src.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = {
    "linux-x86_64": "x86_64-unknown-linux-gnu",
    "linux-aarch64": "aarch64-unknown-linux-gnu",
    "windows-x86_64": "x86_64-pc-windows-gnu",
}
TOOLS = ["maturin==1.17.*", "ziglang==0.15.2"]
BESIDE = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"]


def run(*words: str | Path, env: dict[str, str] | None = None) -> None:
    code = subprocess.run(words, cwd=ROOT, env=env, check=False).returncode
    if code != 0:
        sys.exit(f"error: {Path(words[0]).name} exited with {code}. Its message is above")


def rustc_path(*words: str) -> Path:
    return Path(subprocess.check_output(["rustc", "--print", *words], text=True).strip())


def install_tools() -> Path:
    """Gives the folder of their programs. It keeps its place, or cargo would build all again."""
    home = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release-tools"
    if not (home / "bin/pip").exists():
        venv.create(home, with_pip=True)
    run(home / "bin/pip", "install", "--quiet", *TOOLS)
    return home / "bin"


def needs_source(target: str) -> bool:
    """Whether the standard library has to be built."""
    if rustc_path("target-libdir", "--target", target).is_dir():
        return False
    if not (rustc_path("sysroot") / "lib/rustlib/src").is_dir():
        sys.exit(f"error: Rust has no library for {target}. Run `rustup target add {target}`")
    return True


def build_wheel(target: str, tools: Path, scratch: Path) -> Path:
    env = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    flags = ["--release", "--zig", "--target", target, "--out", str(scratch)]
    if "linux" in target:
        # maturin refuses a program that needs a later glibc, or any other library.
        flags += ["--compatibility", "manylinux2014"]
    if needs_source(target):
        env["RUSTC_BOOTSTRAP"] = "1"
        flags += ["-Z", "build-std"]
    run(tools / "maturin", "build", *flags, env=env)
    return next(scratch.glob("*.whl"))


def as_nobodys(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def build_archive(wheel: Path, platform: str, scratch: Path) -> Path:
    """It holds the very program that the wheel does."""
    folder = scratch / f"cusweep-{wheel.name.split('-')[1]}-{platform}"
    folder.mkdir()
    with zipfile.ZipFile(wheel) as files:
        name = next(name for name in files.namelist() if ".data/scripts/" in name)
        program = folder / Path(name).name
        program.write_bytes(files.read(name))
    program.chmod(0o755)
    for name in BESIDE:
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "docs", folder / "docs")
    if platform.startswith("windows"):
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name))
    archive = scratch / f"{folder.name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name, filter=as_nobodys)
    return archive


def write_checksums(out: Path) -> None:
    files = sorted(file for file in out.glob("cusweep-*") if file.is_file())
    lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files]
    (out / "SHA256SUMS").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = ", ".join(TARGETS)
    parser.add_argument("platforms", nargs="*", help=f"of {choices}; by default, this machine's")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="by default, dist")
    arguments = parser.parse_args()
    platforms = arguments.platforms or [f"linux-{os.uname().machine}"]
    if platforms == ["all"]:
        platforms = list(TARGETS)
    if unknown := [name for name in platforms if name not in TARGETS]:
        parser.error(f"{unknown[0]} is not a platform. Name `all`, or some of {choices}")
    if not shutil.which("cargo"):
        parser.error("cargo is not on PATH. Install Rust")
    for name in platforms:
        needs_source(TARGETS[name])
    tools, out = install_tools(), arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for name in platforms:
        with tempfile.TemporaryDirectory() as scratch:
            wheel = build_wheel(TARGETS[name], tools, Path(scratch))
            for file in [wheel, build_archive(wheel, name, Path(scratch))]:
                print(shutil.copy(file, out))
        write_checksums(out)


if __name__ == "__main__":
    main()
