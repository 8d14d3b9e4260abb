"""Builds the devtop program into the wheel. docs/dev/python.md lists the variables that it reads."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent.parent
# The oldest that pip has a tag for on both kinds of processor, and the oldest that Go supports.
OLDEST_GLIBC = 17
OLDEST_MACOS = "12_0"
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout.strip()


def project_version() -> str:
    """Return the tag's version, or for a later commit one that sorts after it."""
    try:
        described = output("git", "--git-dir=.git", "describe", "--tags", "--long", "--always", "--match=v[0-9]*")
    except (OSError, subprocess.CalledProcessError):  # an archive of the source
        return "0.0.0"
    if "-" not in described:
        return f"0.0.0+g{described}"
    tag, later, commit = described.removeprefix("v").rsplit("-", 2)
    return tag if later == "0" else f"{tag}.post{later}+{commit}"


def build_program(path: Path, version: str) -> None:
    if shutil.which("go") is None:
        raise SystemExit("building devtop needs Go and a C compiler; a wheel from scripts/wheel needs neither")
    # Without cgo there is no NVIDIA support, so a missing C compiler must fail the build.
    env = {"CGO_CFLAGS": "-O2 -g -Wno-deprecated-declarations", **os.environ, "CGO_ENABLED": "1"}
    flags = f"-s -w -X main.version={version}"
    if output("go", "env", "GOOS") == "linux":
        # NVML's symbols resolve once the driver is loaded, so binding must stay lazy.
        flags += f" -extldflags '-Wl,-z,lazy {os.environ.get('DEVTOP_WHEEL_LDFLAGS', '')}'"
    if subprocess.call(["go", "build", f"-ldflags={flags}", "-o", str(path), "."], cwd=ROOT, env=env) != 0:
        raise SystemExit("go build failed, as it says above; building devtop needs Go and a C compiler")


def platform_tag(program: Path) -> str:
    system, architecture = output("go", "env", "GOOS", "GOARCH").split()
    machine = MACHINES.get(architecture, architecture)
    if system == "darwin":
        return f"macosx_{OLDEST_MACOS}_{machine.replace('aarch64', 'arm64')}"
    needed = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", program.read_bytes())]
    return f"manylinux_2_{max(OLDEST_GLIBC, *needed)}_{machine}" if needed else f"linux_{machine}"


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        program = Path(self.scratch.name, "devtop")
        build_program(program, self.metadata.version)
        build_data["shared_scripts"] = {str(program): "devtop"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(program)}"
        if notices := os.environ.get("DEVTOP_WHEEL_NOTICES"):
            build_data["extra_metadata"] = {notices: "THIRD_PARTY_NOTICES"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
