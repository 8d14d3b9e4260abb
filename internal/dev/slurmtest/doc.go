// Package slurmtest tests devtop on a real Slurm, which it starts in namespaces of its own.
package slurmtest
