import contextlib
import os
import signal
from pathlib import Path

import pytest
from conftest import eventually


def test_a_claim_sets_the_masks_and_release_undoes_them(machine):
    done = machine.python("""
        before = dict(os.environ)
        with devtop.claim(2, devices="4-6", note="-a b") as claim:
            assert (claim.devices, claim.device) == (["cuda:4", "cuda:5"], "cuda:0"), claim
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "4,5"
            assert {(l["pid"], l["note"]) for l in locks()} == {(os.getpid(), "-a b")}
            with devtop.claim():
                pass
            assert locks()
        assert not any(entry.is_file() for entry in os.scandir("locks")) and os.environ == before
        claim.release()
        assert "torch" not in sys.modules
    """)
    assert done.stderr == ""


def test_claiming_again_is_one_claim(machine):
    machine.python("""
        first = devtop.claim(1, wait=True, share="20G")
        for again in [{}, {"count": 1, "share": "20G"}, {"devices": "GPU:0"}, {"count": 1, "devices": [0, 1]}]:
            assert devtop.claim(**again) is first
        for other in [{"count": 2}, {"devices": 1}, {"devices": "0,1"}, {"share": "40G"}]:
            assert "release() first" in str(raised(ValueError, devtop.claim, **other))
        assert [l["share_bytes"] for l in locks()] == [20 << 30]
    """)


def test_it_takes_the_lease_then_the_default_whatever_the_shell_hook_exported(machine):
    claim = "print(*devtop.claim().devices)"
    machine.devtop("default", "3")
    assert machine.python(claim).stdout == "cuda:3\n"
    hooked = 'eval "$("$0" env)" && "$0" lock 6 >&2 && exec "$@"'
    assert machine.run("sh", "-c", hooked, machine.binary, *machine.command(claim)).stdout == "cuda:6\n"


def test_it_reuses_the_claim_of_run(machine):
    code = """
        with devtop.claim() as claim:
            assert claim.devices == ["cuda:2", "cuda:5"]
        assert len(locks()) == 2 and len({l["id"] for l in locks()}) == 1
        assert "enclosing devtop run" in str(raised(devtop.Busy, devtop.claim, 3, wait=True))
    """
    machine.python(code, under=["-d", "2,5"])


def test_a_machine_without_gpus_gives_the_cpu_and_says_so(machine):
    machine.env["NVML_STANDIN_GPUS"] = "0"
    done = machine.python("with devtop.claim() as claim: print(claim.device)")
    assert done.stdout == "cpu\n" and "using the CPU" in done.stderr


def test_an_unusual_process_can_claim_and_keeps_its_descriptors_to_itself(machine):
    machine.python("""
        import signal, socket
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        socket.setdefaulttimeout(0.001)
        reading, writing = os.pipe()
        os.set_inheritable(writing, True)
        os.close(0)
        with devtop.claim():
            os.close(writing)
            assert os.read(reading, 1) == b"" and locks()
        assert not locks()
    """)


def test_busy_gives_the_reasons(machine):
    machine.hold("8")
    done = machine.python("""
        import pickle
        busy = pickle.loads(pickle.dumps(raised(devtop.Busy, devtop.claim, timeout=0)))
        assert "none is free" in str(busy) and len(busy.reasons) == 8 and "held by" in busy.reasons["cuda:7"]
        assert "timed out" in str(raised(devtop.Busy, devtop.claim, timeout=0.1))
        assert "CUDA_VISIBLE_DEVICES" not in os.environ
    """)
    assert "waiting" in done.stderr


def test_wrong_arguments_get_the_programs_message(machine):
    machine.python("""
        for arguments, says in [
            ({"count": 0}, "1 or more"), ({"count": "x"}, "whole number"), ({"share": 20}, "has no unit"),
            ({"devices": "cuda:99"}, "there is no cuda:99"), ({"devices": "--wait"}, "wait"),
            ({"devices": []}, "empty"),
            ({"timeout": -1}, "out of range"), ({"min_free": "lots"}, "not a size"), ({"note": "x" * 2000}, "limit"),
        ]:
            error = raised(ValueError, devtop.claim, **arguments)
            assert says in str(error), error
        assert locks() == []
    """)


def test_a_missing_program_says_how_to_get_one(machine):
    del machine.env["DEVTOP_BINARY"]
    machine.env["PATH"] = str(machine.dir)
    machine.python("assert 'wheel with pip' in str(raised(devtop.Error, devtop.claim))")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_wait_leaves_nothing_queued(machine, how):
    holder = machine.hold("8")
    waiter = machine.start("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        raised(KeyboardInterrupt, devtop.claim, wait=True)
        print(len(devtop.snapshot()["waiters"]), flush=True)
        print(*devtop.claim(wait=True).devices)
    """)
    assert "waiting" in waiter.stderr.readline()
    os.killpg(waiter.pid, how)
    if how == signal.SIGKILL:
        eventually(lambda: not machine.snapshot()["waiters"])
        return
    assert waiter.stdout.readline() == "0\n"
    holder.kill()
    assert waiter.stdout.readline() == "cuda:0\n"


def test_forked_workers_neither_end_the_claim_nor_keep_it(machine):
    parent = machine.start("""
        claim = devtop.claim(devices=3)
        in_child(claim.release)
        in_child(lambda: devtop.claim().release())
        if os.fork() == 0:
            print(len(locks()), flush=True)
        sys.stdin.read()
    """)
    assert parent.stdout.readline() == "1\n"
    parent.kill()
    eventually(lambda: not machine.locks())
    os.killpg(parent.pid, signal.SIGKILL)  # this fails unless the worker was still there


def test_the_claim_outlives_a_killed_keeper_and_can_still_be_released(machine):
    holder = machine.start("""
        claim = devtop.claim()
        print(flush=True)
        input()
        assert locks()
        claim.release()
        assert not locks()
    """)
    holder.stdout.readline()

    def keepers():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                words = path.read_text(errors="replace").split("\0")
                if words[:2] == ["devtop-job", str(holder.pid)]:
                    yield int(path.parent.name)

    (keeper,) = keepers()
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: not list(keepers()))
    assert holder.communicate("\n") == ("", "")
