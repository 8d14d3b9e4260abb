import json
import os
import sys
from pathlib import Path

import pytest
from conftest import DEADLINE, eventually
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager


class Notebook:
    def __init__(self, machine):
        specs = KernelSpecManager(kernel_dirs=[str(machine.dir / ".local/share/jupyter/kernels")])
        connection = str(machine.dir / "connection.json")
        self.manager = KernelManager(kernel_name="devtop", kernel_spec_manager=specs, connection_file=connection)
        self.manager.start_kernel(env=machine.env, cwd=str(machine.dir))
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(DEADLINE)

    def cell(self, code, interrupt_at=None):
        """Return all that the cell shows."""
        shown = []

        def collect(message):
            content = message["content"]
            shown.extend([content.get("text", ""), content.get("ename", ""), *content.get("data", {}).values()])
            if interrupt_at and interrupt_at in content.get("text", ""):
                self.manager.interrupt_kernel()

        self.client.execute_interactive(code, output_hook=collect, timeout=DEADLINE, stop_on_error=False)
        return "".join(shown)

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel()


@pytest.fixture
def open_notebook(machine):
    opened = []

    def start(*flags):
        machine.devtop("kernel", "install", "--python", sys.executable, *flags)
        opened.append(Notebook(machine))
        return opened[-1]

    yield start
    for notebook in opened:
        notebook.close()


def test_a_kernel_has_its_gpu_until_it_shuts_down(machine, open_notebook):
    notebook = open_notebook("-d", "6", "--share", "20G")
    assert notebook.cell("import os; os.environ['CUDA_VISIBLE_DEVICES']") == "'6'"
    for _ in range(3):
        assert notebook.cell("import devtop; devtop.claim(1).devices") == "['cuda:6']"
    shown = notebook.cell("import time; print('asleep', flush=True); time.sleep(600)", interrupt_at="asleep")
    assert "KeyboardInterrupt" in shown
    shown = notebook.cell("devtop.snapshot()")
    assert "<td>cuda:6</td>" in shown and "\ncuda:6  NVIDIA" in shown
    ((lock,),) = machine.locks().values()
    assert (lock["note"], lock["share_bytes"]) == ("Jupyter kernel", 20 << 30)
    notebook.close()
    eventually(lambda: not machine.locks())


def test_on_a_busy_machine_the_notebook_says_why_and_can_wait(machine, open_notebook):
    holder = machine.hold("8")
    notebook = open_notebook()
    shown = notebook.cell("import os; os.environ['CUDA_VISIBLE_DEVICES']")
    assert "none is free" in shown and "cuda:7: held by" in shown and shown.endswith("''")
    cell = "import devtop; devtop.claim(wait=True).devices"
    assert "KeyboardInterrupt" in notebook.cell(cell, interrupt_at="waiting")
    assert machine.snapshot()["waiters"] == []
    holder.kill()
    assert notebook.cell(cell).endswith("['cuda:0']")
    assert notebook.cell(cell) == notebook.cell(cell) == "['cuda:0']"
    assert [len(locks) for locks in machine.locks().values()] == [1]
    notebook.close()
    eventually(lambda: not machine.locks())


def test_the_first_version_of_the_kernels_command_still_starts(machine):
    argv = json.loads((Path(__file__).parent / "kernel-v1.json").read_text())["argv"]
    starter = argv[1 : argv.index("--") + 1]
    assert machine.devtop(*starter, "printenv", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS").stdout == "4,5\n3\n"


def test_install_refuses_mistakes_and_leaves_other_kernels_alone(machine):
    theirs = machine.dir / ".local/share/jupyter/kernels/python3/kernel.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("{}")
    machine.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    for flags, status, says in [
        (["--name", "Python3"], 1, "choose another --name"),
        (["--name", "../up"], 2, "not a kernel's name"),
        (["--python", "bare/bin/python"], 2, "pip install ipykernel"),
        (["-d", "0", "-n", "2"], 2, "cannot take 2"),
    ]:
        assert says in machine.devtop("kernel", "install", "--python", sys.executable, *flags, status=status).stderr
    assert theirs.read_text() == "{}" and len(list(theirs.parents[1].iterdir())) == 1


def test_a_cell_shows_a_nudge_once(machine, open_notebook):
    holder = machine.hold("8")
    notebook = open_notebook()  # it gets no GPU, so only the claim can bring nudges
    holder.kill()
    notebook.cell("import devtop; devtop.claim(wait=True)")
    folder = Path(machine.env["DEVTOP_LOCK_DIR"]) / "nudges"
    folder.mkdir()
    (folder / f"{os.geteuid()}-A.nudge").write_text('{"v": 1, "device": "cuda:0", "note": "tonight"}')
    assert 'is waiting for cuda:0: "tonight"' in notebook.cell("1")
    assert notebook.cell("1") == "1"
