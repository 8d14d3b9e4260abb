package supervisor

import (
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"

	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Ports are chosen below 29500, which launchers use by default, and below those of outgoing connections.
const firstPort, ports = 20000, 9000

// choosesItsPort matches a command that names a port, or that runs on several nodes.
var choosesItsPort = regexp.MustCompile(
	`(--(master[-_](port|addr)|rdzv[-_]endpoint|main[-_]process[-_]port)[= ]+|MASTER_(PORT|ADDR)=)['"]?[^$'"]|--nnodes[= ]+['"]?([^1'"]|1[0-9:])`)

// givePort gives a job a port of its own for torchrun and its like, which would otherwise all listen
// on the same one. The port stays reserved for as long as the result, which may be nil, is open.
func givePort(env mask.Env, command string) net.PacketConn {
	for _, name := range []string{"MASTER_PORT", "PET_MASTER_PORT", "MASTER_ADDR", "PET_MASTER_ADDR", "WORLD_SIZE", "PET_NNODES"} {
		if env[name] != "" {
			return nil
		}
	}
	if choosesItsPort.MatchString(command) {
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
