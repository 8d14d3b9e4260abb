package hostio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func machine(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	t.Setenv("HOST_PROC", dir+"/proc")
	t.Setenv("HOST_SYS", dir+"/sys")
	for path, content := range files {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func expect[T any](t *testing.T, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestCounters(t *testing.T) {
	disks := ""
	for _, name := range []string{"loop0", "nvme0n1", "nvme0n1p1", "nvme0n10", "sda", "sda1", "sdaa", "dm-1", "dm-10", "zram0"} {
		disks += " 8 0 " + name + " 1 0 2 0 1 0 4 0 0 7 0\n"
	}
	const ib = "sys/class/infiniband/"
	machine(t, map[string]string{
		"proc/diskstats": disks + " 8 0 sr0 0 0 0 0 0 0 0 0 0 0 0\n 8 0 cut 1\n",
		"proc/net/dev": "Inter-| Receive\n face |bytes packets\n    lo: 5 0 0 0 0 0 0 0 5 0\n  eth0:12345678901 0 0 0 0 0 0 0 9 0\n" +
			"veth1: 1 0 0 0 0 0 0 0 1 0\n eth1: 0 0 0 0 0 0 0 0 0 0\n",
		"proc/self/mountstats": "device /dev/sda1 mounted on / with fstype ext4\n" +
			"device nas:/data mounted on /my\\040data with fstype nfs4 statvers=1.1\n\tage:\t5\n\tbytes:\t1 2 3 4 500 600 7 8\n" +
			"device nas:/data mounted on /again with fstype nfs4 statvers=1.1\n\tbytes:\t1 2 3 4 500 600 7 8\n",
		"proc/stat":                 "cpu  10 1 2 80 5 1 1 0 7 0\ncpu0 1 1 1 1 1\n",
		"proc/pressure/io":          "some avg10=12.50 avg60=0.00 avg300=0.00 total=1\n",
		ib + "mlx5_0/ports/1/state": "4: ACTIVE",
		ib + "mlx5_0/ports/1/counters/port_rcv_data":  "100",
		ib + "mlx5_0/ports/1/counters/port_xmit_data": "200",
		ib + "mlx5_1/ports/1/state":                   "1: DOWN",
		ib + "mlx5_1/ports/1/counters/port_rcv_data":  "0",
		ib + "mlx5_1/ports/1/counters/port_xmit_data": "0",
		ib + "mlx5_2/ports/1/counters/port_rcv_data":  "N/A (no PMA)",
	})
	const each = " 1024 2048 7ms}"
	expect(t, Disks(), "[{nvme0n1"+each+" {nvme0n10"+each+" {sda"+each+" {sdaa"+each+" {dm-1"+each+" {dm-10"+each+"]")
	expect(t, Interfaces(), "[{eth0 12345678901 9 0s} {lo 5 5 0s}]")
	expect(t, NFS(), "[{/my data 500 600 0s}]")
	expect(t, InfiniBand(), "[{mlx5_0/1 400 800 0s}]")
	expect(t, fmt.Sprint(Ticks()), "100 5")
	expect(t, fmt.Sprint(Pressure("io")), "12.5 true")
	expect(t, fmt.Sprint(Pressure("cpu")), "0 false")
}

func TestMountsListEachFileSystemOnce(t *testing.T) {
	machine(t, map[string]string{"proc/self/mounts": `overlay / overlay rw 0 0
proc /proc proc rw 0 0
/dev/sdb /etc/hosts ext4 rw 0 0
/dev/sdc /scratch/bound/again xfs rw 0 0
/dev/sdc /scratch xfs rw 0 0
auto.home /home autofs rw 0 0
nas:/home /home nfs4 rw 0 0
tmpfs /dev/shm tmpfs rw 0 0
tmpfs /tmp tmpfs rw 0 0
tmpfs /dev/shm tmpfs rw 0 0
/dev/loop3 /snap/core squashfs ro 0 0
`})
	expect(t, Mounts(), "[{/ overlay} {/dev/shm tmpfs} {/tmp tmpfs} {/home nfs4} {/scratch xfs}]")
	if room, none := RoomAt(t.TempDir()), RoomAt("/no/such/place"); room.Total == 0 || room.Free > room.Total || none != (Room{}) {
		t.Error(room, none)
	}
}

func TestCoresGoByNodeOrElseBySocket(t *testing.T) {
	const system = "sys/devices/system/"
	machine(t, map[string]string{
		system + "cpu/online": "0-1,3-4", system + "node/node0/cpulist": "0,3", system + "node/node1/cpulist": "1-2,4", system + "node/node2/cpulist": "",
	})
	expect(t, CoreGroups(), "[{node 0 [0 2]} {node 1 [1 3]}]")
	machine(t, map[string]string{
		system + "cpu/online": "0-3", system + "node/node0/cpulist": "0-3",
		system + "cpu/cpu0/topology/physical_package_id": "0", system + "cpu/cpu0/topology/core_siblings_list": "0-1",
		system + "cpu/cpu2/topology/physical_package_id": "1", system + "cpu/cpu2/topology/core_siblings_list": "2-3",
	})
	expect(t, CoreGroups(), "[{socket 0 [0 1]} {socket 1 [2 3]}]")
	machine(t, nil)
	expect(t, CoreGroups(), "[]")
}

func TestAHungReadingCostsOneThreadAndBecomesUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Slow[int]
		s.Renew(0, func() int { return 1 })
		expect(t, s.Get(time.Second), "1")

		server, began := make(chan int), time.Now()
		s.Renew(0, func() int { return <-server })
		for range 100 {
			s.Renew(0, func() int { t.Error("a second reading was started"); return 0 })
			expect(t, s.Get(50*time.Millisecond), "1")
		}
		expect(t, time.Since(began), "50ms")
		time.Sleep(hungAfter)
		expect(t, s.Get(0), "0")
		server <- 2
		synctest.Wait()
		expect(t, s.Get(0), "2")
	})
}
