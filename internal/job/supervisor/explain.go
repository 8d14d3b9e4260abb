package supervisor

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/job/store"
)

// tailBytes reaches past the report that torchrun prints after the error of each rank.
const tailBytes = 64 << 10

const diskFull = "the disk or quota was full"

// commonEnds holds what frameworks print, in lower case, as they die of each cause.
var commonEnds = []struct {
	reason  string
	phrases []string
}{
	{"CUDA out of memory", []string{
		"cuda out of memory", "cuda error: out of memory", "cuda_error_out_of_memory", "cudaerrormemoryallocation",
		"cublas_status_alloc_failed", "cudnn_status_alloc_failed", "cupy.cuda.memory.outofmemoryerror",
	}},
	{"GPU out of memory", []string{
		"hip out of memory", "hiperroroutofmemory", "xpu out of memory", "mps backend out of memory",
		"resource_exhausted: out of memory", "oom when allocating tensor",
	}},
	{"GPU fault: uncorrectable ECC error", []string{"uncorrectable ecc error", "cuda_error_ecc_uncorrectable"}},
	{"GPU fault: uncorrectable NVLink error", []string{"uncorrectable nvlink error"}},
	{"GPU fault: the GPU was lost", []string{"fallen off the bus", "gpu is lost"}},
	{"CUDA illegal memory access", []string{"an illegal memory access was encountered", "cuda_error_illegal_address"}},
	{diskFull, []string{"no space left on device", "disk quota exceeded"}},
}

// explain names the cause of a failure, or returns "" if there is only the exit code.
func explain(end store.End, logPath string, checkRoom func() error, fault func() string) string {
	signal := end.Signal
	if code := end.ExitCode.Or(0); code > 128 { // a shell's way to say that its command was killed
		signal = unix.SignalName(syscall.Signal(code - 128))
	}
	// A program that was killed from outside has said nothing about it, but may have outlived an earlier error.
	if signal != "SIGKILL" && signal != "SIGTERM" {
		if reason := lastCommonEnd(tail(logPath)); reason != "" {
			return reason
		}
	}
	if err := checkRoom(); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return diskFull
	}
	switch fault := fault(); {
	case fault != "":
		return "GPU fault: " + fault
	case signal == "SIGKILL":
		return "killed by SIGKILL, as when the host runs out of memory"
	case signal != "":
		return "killed by " + signal
	}
	return ""
}

func lastCommonEnd(output string) (reason string) {
	output, latest := strings.ToLower(output), -1
	for _, end := range commonEnds {
		for _, phrase := range end.phrases {
			if at := strings.LastIndex(output, phrase); at > latest {
				reason, latest = end.reason, at
			}
		}
	}
	return reason
}

func tail(path string) string {
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return ""
	}
	content := make([]byte, min(info.Size(), tailBytes))
	n, _ := log.ReadAt(content, info.Size()-int64(len(content)))
	return string(content[:n])
}
