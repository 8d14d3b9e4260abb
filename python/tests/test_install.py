import os
import re
import shutil
import subprocess
import sys

from conftest import ROOT

# The tools' Python builds the wheel, and pip takes nothing from an index.
BUILDING = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
INSTALL = ["install", "--quiet", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]


def check_installed(machine):
    """Use the environment as someone would who has no Go, and has not activated it."""
    del machine.env["DEVTOP_BINARY"], machine.env["PYTHONPATH"]
    machine.env["PATH"] = str(machine.dir / "nothing")
    program = machine.dir / "venv/bin/devtop"
    assert program.read_bytes().startswith(b"\x7fELF")
    assert machine.run(program, "list").stdout.count("NVIDIA H100") == 8
    code = "import devtop; print(devtop.claim(devices=3).devices, devtop.__file__)"
    devices, module = machine.run(machine.dir / "venv/bin/python", "-c", code).stdout.split()
    assert devices == "['cuda:3']" and module.startswith(str(machine.dir / "venv"))
    assert os.path.exists(module.replace("__init__.py", "py.typed"))


def test_the_wheel_works_without_go(machine):
    subprocess.run([ROOT / "scripts/wheel", machine.dir / "dist"], env=BUILDING, check=True)
    (wheel,) = (machine.dir / "dist").iterdir()
    machine.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    machine.run(sys.executable, "-m", "pip", "--python", "venv/bin/python", *INSTALL, wheel)
    symbols = machine.run("readelf", "--wide", "--dyn-syms", "venv/bin/devtop").stdout
    needed = max(17, *map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols)))
    assert f"-py3-none-manylinux_2_{needed}_" in wheel.name
    check_installed(machine)


def test_pip_builds_it_from_a_git_url(machine):
    # A repository of the working tree, so that changes count before they are committed.
    source = machine.dir / "source"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    for step in ["init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm test", "tag v1.2.3"]:
        machine.run("git", "-C", source, *step.split())
    machine.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    # The build back end stays outside the new environment, as it would with build isolation.
    tools = {**BUILDING, "PYTHONPATH": os.pathsep.join(path for path in sys.path if path.endswith("-packages"))}
    # pip clones to a new directory each time, where Go's build cache helps only with -trimpath.
    tools["GOFLAGS"] = os.environ.get("GOFLAGS", "") + " -trimpath"
    pip = [machine.dir / "venv/bin/python", "-m", "pip", *INSTALL, "--no-build-isolation", f"git+file://{source}"]
    subprocess.run(pip, env=tools, check=True)
    assert "1.2.3" in machine.run("venv/bin/devtop", "--version").stdout
    check_installed(machine)
