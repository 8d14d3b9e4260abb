// Package gpucheck compares devtop with nvidia-smi and PyTorch on a machine that has an NVIDIA GPU:
//
//	go test ./internal/dev/gpucheck -v -real
//
// Without -real, its tests run that check on the stand-in driver, to show that it passes and fails.
package gpucheck
