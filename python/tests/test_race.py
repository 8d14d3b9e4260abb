import random
import signal

from conftest import eventually

# The witness is a flock of its own for each GPU, which the kernel frees no later than devtop does.
RACER = """
    import fcntl, time
    while not os.path.exists("stop"):
        with devtop.claim(1 + os.getpid() % 2, wait=True) as claim, contextlib.ExitStack() as witnesses:
            for device in claim.devices:
                witness = witnesses.enter_context(open(device, "w"))
                fcntl.flock(witness, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with open("grants", "a") as grants:
                print(os.getpid(), *claim.devices, file=grants)
            time.sleep(0.5)
"""


def test_twenty_processes_race_for_eight_gpus_with_kills(machine):
    grants = machine.dir / "grants"
    grants.touch()
    racers = {child.pid: child for child in (machine.start(RACER) for _ in range(20))}
    chance = random.Random(1)

    def granted():
        return [line.split() for line in grants.read_text().splitlines()]

    for turn in range(1, 11):
        eventually(lambda wanted=6 * turn: len(granted()) >= wanted)
        # In turn the latest holder, and any racer, which is mostly a waiter.
        racers[int(granted()[-1][0]) if turn % 2 else chance.choice(list(racers))].kill()
        newcomer = machine.start(RACER)
        racers[newcomer.pid] = newcomer
    (machine.dir / "stop").touch()
    for racer in racers.values():
        complaints = racer.communicate()[1]
        assert racer.returncode in (0, -signal.SIGKILL) and "Traceback" not in complaints, complaints
    assert len({device for grant in granted() for device in grant[1:]}) == 8
    eventually(lambda: not machine.locks() and not machine.snapshot()["waiters"])
