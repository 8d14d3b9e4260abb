package devices_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/devtop/devtop/devices"
)

func ExampleParse() {
	d, _ := devices.Parse("cuda:1")
	fmt.Println(d.Type(), d.Index(), d.Kind())

	_, err := devices.Parse("cuda:01")
	fmt.Println(errors.Is(err, devices.ErrMalformedName))
	// Output:
	// cuda 1 GPU
	// true
}

func ExampleUseDefault() {
	wanted, _ := devices.CUDADevice(1)
	if err := devices.TrySetDefault(wanted, devices.WithLock()); err != nil {
		log.Print(err) // says who holds it, and until when
	}
	d, err := devices.UseDefault() // cuda:1, else a free GPU, else the CPU
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("training on", d)
}

func ExampleSystem_Acquire() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	lock, err := devices.Local().Acquire(ctx, devices.Request{Count: 2, Wait: true, Note: "nightly run"})
	if err != nil {
		log.Print(err)
		return
	}
	job := exec.Command("python", "train.py")
	job.Env = os.Environ()
	for name, value := range lock.Variables {
		job.Env = append(job.Env, name+"="+value)
	}
	log.Print(errors.Join(job.Run(), lock.Release()))
}

func ExampleSystem_Accelerator() {
	ctx := context.Background()
	cpu, _ := devices.Local().Accelerator("cpu")
	setting, _ := cpu.ParseDevices(ctx, "3")
	fmt.Println(cpu.ParallelDevices(ctx, setting))
	// Output: [cpu cpu cpu] <nil>
}

// board is a back end with one device.
type board struct{}

func (board) Probe(context.Context) ([]devices.Info, error) {
	return []devices.Info{{ID: "fpga:0", Key: "board-1", Name: "Example board", NoLoadReading: true, NoMemoryReading: true}}, nil
}

func (board) Sample(_ context.Context, device devices.Info, _ devices.Detail) (devices.Sample, error) {
	return devices.Sample{Info: device, TemperatureCelsius: devices.Known(41.5)}, nil
}

func (board) Close() error { return nil }

func ExampleOpen() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	system := devices.Open(devices.WithBackend("board", board{}),
		devices.WithLockDir(dir), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer system.Close()

	snapshot, _ := system.Snapshot(context.Background())
	d := snapshot.Devices[1] // after the CPU
	fmt.Println(d.ID, d.Name, d.State)
	fmt.Println(d.TemperatureCelsius.Get())
	fmt.Println(d.PowerWatts.Get())
	// Output:
	// fpga:0 Example board free
	// 41.5 true
	// 0 false
}
