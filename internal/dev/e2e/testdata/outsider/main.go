// Outsider is a program in a module of its own. It answers one library call for each line it reads.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	_ "github.com/devtop/devtop/devices/all"
	"github.com/devtop/devtop/sampler"
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		call, name, _ := strings.Cut(lines.Text(), " ")
		d, _ := devices.Parse(name)
		result, err := answer(context.Background(), call, d)
		for name, sentinel := range map[string]error{
			"ErrLocked": devices.ErrLocked, "ErrExcluded": devices.ErrExcluded, "ErrFrozen": devices.ErrFrozen,
			"ErrNotLockable": devices.ErrNotLockable, "ErrAbsent": devices.ErrAbsent,
		} {
			if errors.Is(err, sentinel) {
				result = name
			}
		}
		if err != nil {
			result = fmt.Sprintf("%v: %q", result, err)
		}
		fmt.Println(result)
	}
}

func answer(ctx context.Context, call string, d devices.Device) (any, error) {
	switch call {
	case "import":
		maps, err := os.ReadFile("/proc/self/maps")
		return fmt.Sprint(runtime.NumGoroutine(), strings.Contains(string(maps), "libnvidia")), err
	case "set":
		return "ok", devices.TrySetDefault(d)
	case "lock":
		return "ok", devices.TrySetDefault(d, devices.WithLock())
	case "use":
		return devices.UseDefault()
	case "exclude":
		devices.SetExcluded(d)
		return "ok", nil
	case "locked":
		return devices.Local().IsLocked(ctx, d)
	case "usable":
		return devices.Local().Usable(ctx, d.Type())
	case "memory":
		_, total, err := devices.Local().Memory(ctx, d)
		return total, err
	case "properties":
		report, err := devices.Local().GPUProperties(ctx, d)
		return report.ComputeCapability, err
	case "preferred":
		return devices.Local().Preferred(ctx), nil
	case "empty":
		return "ok", devices.Local().EmptyCache(ctx, d)
	case "opencl":
		summary, err := devices.Local().OpenCL(ctx)
		if err != nil {
			return nil, err
		}
		return fmt.Sprint(len(summary.Platforms), len(summary.Devices), " ", summary.Devices[summary.Default.Index()].Name), nil
	case "watch":
		snapshot, err := sampler.Local(devices.Local(), time.Second, devices.View{}).Next(ctx)
		return len(snapshot.Devices), err
	}
	return nil, errors.New("unknown call")
}
