// Package devices finds, watches, chooses and locks compute devices. A program that uses it shares
// defaults, exclusions, locks and the queue with the devtop command, with no daemon between them.
//
// The CPU is built in. Other back ends register themselves when imported, as database drivers do:
//
//	import _ "github.com/devtop/devtop/devices/all"
//
// Importing loads no driver and starts no goroutine. Nothing here prints, panics or exits.
//
// # Where to start
//
//   - [UseDefault] returns the device that this process should compute on, locked until it ends.
//     [TrySetDefault] and [SetExcluded] steer it beforehand.
//   - [Parse] reads a name such as "cuda:1" into a [Device].
//   - A [System] does everything else. [Local] is the process's own; [Open] makes another.
//     [System.Snapshot] reads the machine, [System.Acquire] takes several devices or waits for them,
//     [System.Describe] reports on one, and [System.Accelerator] serves a training loop.
//   - [Register] adds a [Backend] for other hardware.
//
// # Numbers
//
// "cuda:N" is always the machine's own numbering, as nvidia-smi prints it, whatever
// CUDA_VISIBLE_DEVICES says. An inherited mask only limits what may be chosen. To confine a child
// process, or a CUDA runtime that has not started yet, apply the Variables of a [Choice].
//
// # Missing readings
//
// A [Reading] that a driver did not give is unknown, never zero, and a device whose use is unknown
// is never free.
package devices
