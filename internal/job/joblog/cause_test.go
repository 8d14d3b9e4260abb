package joblog_test

import (
	"strings"
	"testing"
)

func traceback(prefix, exception string) string {
	log := "Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n    raise_an(error)\n" + exception + "\n"
	return prefix + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\n"+prefix) + "\n"
}

func TestCause(t *testing.T) {
	t.Parallel()
	const key, oom = "KeyError: 'lr'", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
	training := lines(1, 30, "step %d loss 0.5")
	torchrun := func(code string) string {
		return "E0301 09:00:00 api.py:869] failed (exitcode: " + code + ") local_rank: 1 (pid: 7) of binary: python\n" +
			traceback("", "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ") +
			"=====\ntrain.py FAILED\nRoot Cause (first observed failure):\n  error_file: <N/A>\n=====\n"
	}
	for _, c := range []struct{ name, log, want string }{
		{"an exception", training + traceback("", key), key},
		{"a common one", traceback("", oom), "CUDA out of memory"},
		{"one with its module", traceback("", "yaml.scanner.ScannerError: bad"), "ScannerError: bad"},
		{"one of any name", traceback("", "mylib.NotReady: wait"), "NotReady: wait"},
		{"one with no message", traceback("", "AssertionError"), "AssertionError"},
		{"a message on the next line", traceback("", "ValueError: \nno such split"), "ValueError: no such split"},
		{"straight after a bar", bar("", 3, 9, "") + traceback("", key) + bar("", 4, 9, "") + "\n", key},
		{"the later of two", traceback("", oom) + "trying a smaller batch\n" + traceback("", key), key},
		{"one that was survived", traceback("", oom) + training, ""},
		{"a warning that was survived", "CUDA out of memory, skipping\nstep 2 loss 0.5\n", ""},
		{"under torchrun", traceback("[rank1]: ", key) + "step 9 loss 0.5\n" + traceback("[rank0]: ", "RuntimeError: Connection closed by peer") + torchrun("1"), key},
		{"a killed worker", training + torchrun("-9"), "a worker was killed by SIGKILL, as when the host runs out of memory"},
		{"a launcher alone", training + torchrun("1"), ""},
		{"under DeepSpeed", traceback("", key) + "[2026-03-01] [ERROR] [launch.py:3] ['python'] exits with return code = 1\n", key},
		{"under Hydra", "Error executing job with overrides: []\n" + traceback("", key) + "\nSet the environment variable HYDRA_FULL_ERROR=1\n", key},
		{"under wandb", traceback("", key) + strings.Repeat("wandb:   loss 0.5\n", 2000), key},
		{"under a wrapper", traceback("", key) + traceback("", "subprocess.CalledProcessError: Command 'x' returned 1."), key},
		{"before one in a destructor", traceback("", key) + "Exception ignored in: <function f>\n" + traceback("", "TypeError: no"), key},
		{"before a crash at exit", traceback("", key) + "Segmentation fault (core dumped)\n", key},
		{"C++", "terminate called after throwing an instance of 'x'\n  what():  bad alloc\n", "bad alloc"},
		{"a wrong flag", "usage: t.py [-h]\nt.py: error: unrecognized arguments: --lr\n", "t.py: error: unrecognized arguments: --lr"},
		{"a shell", "sh: 1: pyton: not found\n", "sh: 1: pyton: not found"},
		{"an old complaint", "ERROR no cache\n" + strings.Repeat("working\n", 10), ""},
		{"Slurm", "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T09:00:00 DUE TO TIME LIMIT ***\n", "Slurm cancelled it due to TIME LIMIT"},
		{"a metric called error", "test error: 0.25\n", ""},
		{"control codes", traceback("", "OSError: a\x1b[2Jb\u202ec\xff"), "OSError: ab c"},
	} {
		if got := read("", c.log).Cause().Text; got != c.want {
			t.Errorf("%s: the cause is %q, want %q", c.name, got, c.want)
		}
	}
}
