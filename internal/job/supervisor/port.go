package supervisor

import (
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strconv"

	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Ports are chosen below 29500, which launchers use by default, and below those of outgoing connections.
const firstPort, ports = 20000, 9000

// choosesItsPort reports whether a command names a port, or runs on several nodes.
func choosesItsPort(command string) bool {
	return regexp.MustCompile(`(--(master[-_](port|addr)|rdzv[-_]endpoint|main[-_]process[-_]port)[= ]+|MASTER_(PORT|ADDR)=)['"]?[^$'"]|` +
		`--nnodes[= ]+['"]?([^1'"]|1[0-9:])`).MatchString(command)
}

// givePort gives a job a port of its own for torchrun and its like, which would otherwise all listen
// on the same one. The port stays reserved for as long as the result, which may be nil, is open.
func givePort(env mask.Env, command string) net.PacketConn {
	chosen := []string{"MASTER_PORT", "PET_MASTER_PORT", "MASTER_ADDR", "PET_MASTER_ADDR", "WORLD_SIZE", "PET_NNODES"}
	if slices.ContainsFunc(chosen, func(name string) bool { return env[name] != "" }) || choosesItsPort(command) {
		return nil
	}
	for range 100 {
		// The job may take a minute to listen. Meanwhile other supervisors find the UDP port of that number taken.
		port := strconv.Itoa(firstPort + rand.N(ports))
		reservation, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		if trial, err := net.Listen("tcp", ":"+port); err == nil {
			_ = trial.Close()
			env["MASTER_PORT"], env["PET_MASTER_PORT"] = port, port
			env[launch.PortVariable] = port
			return reservation
		}
		_ = reservation.Close()
	}
	return nil
}
