"""Prints where this interpreter is, and where its Jupyter keeps the user's kernels."""

import importlib.util
import json
import sys

if importlib.util.find_spec("ipykernel") is None:
    sys.exit(f"it has no ipykernel, which `{sys.executable} -m pip install ipykernel` adds")

from jupyter_core.paths import jupyter_data_dir

print(json.dumps({"path": sys.executable, "data_dir": jupyter_data_dir()}))
