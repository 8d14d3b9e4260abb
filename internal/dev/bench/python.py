"""Prints the milliseconds that a fresh Python takes to import devtop, to claim and to release."""

import time

began = time.perf_counter()
import devtop  # noqa: E402

imported = time.perf_counter()
claim = devtop.claim()
claimed = time.perf_counter()
claim.release()
released = time.perf_counter()
assert claim.device == "cuda:0"
print(1000 * (imported - began), 1000 * (claimed - imported), 1000 * (released - claimed))
