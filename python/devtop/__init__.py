"""Choose a free GPU, lock it for this process, and read what the devices are doing.

    import devtop

    claim = devtop.claim(wait=True)
    model.to(claim.device)

The devtop program does the choosing and the locking, so its commands and this package agree.
"""

# Importing must stay quick, so each module imports the slower standard ones where it uses them.
from ._claim import Claim, claim
from ._errors import Busy, Error, TooLate
from ._readings import Snapshot, snapshot, stats

__all__ = ["Busy", "Claim", "Error", "Snapshot", "TooLate", "claim", "snapshot", "stats"]
