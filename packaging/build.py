#!/usr/bin/env python3
"""Builds a release's files: for each platform a wheel, an archive and an npm package; the npm launcher; and checksums.

It needs npm, and maturin, zig and Rust with each target, which `packaging/with-toolchain` supplies.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
NAME: str = CRATE["name"]
VERSION: str = CRATE["version"]
PAPERS = ("README.md", "LICENSE")


@dataclass(frozen=True)
class Platform:
    """`os` and `cpu` are Node's names."""

    os: str
    cpu: str
    target: str
    maturin_flags: tuple[str, ...]

    @property
    def name(self) -> str:
        # npm takes many a new name with "win32" in it for spam.
        return f"{self.os.replace('win32', 'windows')}-{self.cpu}"


# A static program runs beside either C library, so its wheel carries both tags.
STATIC = ("--zig", "--compatibility", "manylinux2014", "musllinux_1_1")
PLATFORMS = (
    Platform("linux", "x64", "x86_64-unknown-linux-musl", STATIC),
    Platform("linux", "arm64", "aarch64-unknown-linux-musl", STATIC),
    Platform("darwin", "arm64", "aarch64-apple-darwin", ("--zig",)),
    Platform("darwin", "x64", "x86_64-apple-darwin", ("--zig",)),
    Platform("win32", "x64", "x86_64-pc-windows-gnu", ()),
)


def new_package(folder: Path) -> Path:
    folder.mkdir()
    for paper in PAPERS:
        shutil.copy(ROOT / paper, folder)
    return folder


def build_wheel(platform: Platform, profile: str, scratch: Path) -> Path:
    command = ["maturin", "build", "--locked", "--profile", profile, "--target", platform.target]
    subprocess.run([*command, *platform.maturin_flags, "--out", scratch], cwd=ROOT, check=True)
    (wheel,) = scratch.glob("*.whl")
    return wheel


def unpack_programs(wheel: Path, folder: Path) -> None:
    """Every kind of package gets the wheel's programs, so all hold the same bytes."""
    with zipfile.ZipFile(wheel) as members:
        for member in members.namelist():
            if ".data/scripts/" in member:
                program = folder / Path(member).name
                program.write_bytes(members.read(member))
                program.chmod(0o755)


def pack_for_npm(folder: Path, manifest: dict[str, object], out: Path) -> None:
    common = {"version": VERSION, "description": CRATE["description"], "license": CRATE["license"]}
    (folder / "package.json").write_text(json.dumps(manifest | common, indent=2) + "\n")
    subprocess.run(["npm", "pack", "--silent", "--pack-destination", out], cwd=folder, check=True)


def build_platform(platform: Platform, profile: str, scratch: Path, out: Path) -> None:
    is_windows = platform.os == "win32"
    wheel = build_wheel(platform, profile, scratch)
    shutil.copy(wheel, out)

    archive = new_package(scratch / f"{NAME}-{platform.target}")
    unpack_programs(wheel, archive)
    shutil.make_archive(str(out / archive.name), "zip" if is_windows else "gztar", scratch, archive.name)

    package = new_package(scratch / "npm")
    shutil.copy(archive / (f"{NAME}.exe" if is_windows else NAME), package)
    pack_for_npm(package, {"name": f"{NAME}-{platform.name}", "os": [platform.os], "cpu": [platform.cpu]}, out)


def build_launcher(scratch: Path, out: Path) -> None:
    package = new_package(scratch / "npm")
    shutil.copy(ROOT / "packaging/npm/launcher.js", package)
    manifest: dict[str, object] = {
        "name": NAME,
        "keywords": CRATE["keywords"],
        "bin": {NAME: "launcher.js", "ledger": "launcher.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"{NAME}-{platform.name}": VERSION for platform in PLATFORMS},
    }
    pack_for_npm(package, manifest, out)


def write_checksums(out: Path) -> None:
    packages = sorted(path for path in out.iterdir() if path.suffix in (".gz", ".tgz", ".whl", ".zip"))
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packages]
    (out / "SHA256SUMS").write_text("".join(lines))


def main() -> None:
    by_name = {platform.name: platform for platform in PLATFORMS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=by_name, help="build only this one; may be repeated")
    parser.add_argument("--profile", default="release", help="cargo's profile; `dev` is quicker, for tests")
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="default: target/dist")
    options = parser.parse_args()
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)

    for name in options.platform or by_name:
        with tempfile.TemporaryDirectory() as scratch:
            build_platform(by_name[name], options.profile, Path(scratch), out)
    with tempfile.TemporaryDirectory() as scratch:
        build_launcher(Path(scratch), out)
    write_checksums(out)


if __name__ == "__main__":
    main()
