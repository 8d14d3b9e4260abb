package joblog

import (
	"slices"
	"strings"
	"unicode"
)

// DiskFull is the cause of a job that could not write.
const DiskFull = "the disk or quota was full"

type commonEnd struct {
	cause   string
	phrases []string
}

// commonEnds has one name for what frameworks print, in lower case, as they die of each cause.
var commonEnds = []commonEnd{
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
	{DiskFull, []string{"no space left on device", "disk quota exceeded"}},
}

// Phrases, in lower case, by what they say of a line.
var (
	// A launcher says only that one of its processes failed.
	launcherPhrases = []string{
		"childfailederror", "calledprocesserror", "processraisedexception", "processexitedexception", "signalexception",
		"exits with return code", "failed (exitcode", "srun: error", "error conda.cli", "mpirun", "make: ***", "error_file:",
	}
	// An echo is what the other processes of a job say once one has died.
	echoPhrases = []string{
		"connection reset by peer", "connection closed by", "broken pipe", "brokenpipeerror", "eoferror", "ncclremoteerror",
		"remote process exited", "communicator was aborted", "exited unexpectedly", "is killed by signal: terminated",
		"failed to recv", "keyboardinterrupt", "systemexit", "enginedeaderror", "actordiederror", "see root cause above",
	}
	// A fatal phrase ends a program that has no exceptions. The cause is the line from there on.
	fatalPhrases = []string{
		"what():", "watchdog caught", "segmentation fault", "bus error", "illegal instruction", "floating point exception",
		"fatal python error", "fatal error", "panic:", "panicked at", "check failed:", "the set-up failed",
	}
	// What a shell or a tool says as it gives up.
	refusalPhrases = []string{
		": error:", "command not found", ": not found", "no such file or directory", "permission denied", "can't open file", "cannot ",
	}
)

// KilledBy words the end of a process by a signal, such as "SIGKILL".
func KilledBy(signal string) string {
	if signal == "SIGKILL" {
		return "killed by SIGKILL, as when the host runs out of memory"
	}
	return "killed by " + signal
}

// named returns the common name of an error, or else its text, made safe and short.
func named(text, lower string) string {
	if lower == "" {
		lower = strings.ToLower(text)
	}
	for _, end := range commonEnds {
		if containsAny(lower, end.phrases) {
			return end.cause
		}
	}
	if len(text) > MaxCauseBytes {
		text = text[:MaxCauseBytes-len("...")] + "..."
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// lowerASCII keeps every byte in its place.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if isLetter(c) {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
