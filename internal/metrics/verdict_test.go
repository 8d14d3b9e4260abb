package metrics

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
)

func TestTheVerdictComesFromTheScrapesSoFar(t *testing.T) {
	now := time.Unix(1000, 0)
	exporter := exporterOf(func(context.Context) (devices.Snapshot, error) {
		now = now.Add(15 * time.Second)
		return devices.Snapshot{Time: now, Devices: []devices.Status{{Sample: devices.Sample{
			Info: devices.Info{ID: "cuda:0", Key: "K"}, UtilizationPercent: devices.Known(40.0),
			PowerWatts: devices.Known(150.0), PowerLimitWatts: devices.Known(300.0),
			Processes: []devices.Process{{PID: 9, CPUPercent: devices.Known(100.0)}},
		}}}}, nil
	})
	expect := func(series ...string) {
		t.Helper()
		page := strings.NewReplacer(`device="cuda:0",`, "", `key="K",name="",`, "", `,key="K"`, "", `key="K",`, "", `,name=""`, "").Replace(get(exporter).Body.String())
		for _, want := range series {
			if !strings.Contains(page, "\ndevtop_device_"+want+"\n") {
				t.Errorf("no %s in\n%s", want, page)
			}
		}
	}
	expect(`verdict{verdict="unknown"} 1`, `verdict{verdict="starved"} 0`, `true_load_ratio{estimated="true"} 0.2`)
	expect(`verdict{verdict="unknown"} 1`)
	expect()
	expect(`verdict{verdict="unknown"} 0`, `verdict{verdict="starved"} 1`, `finding{kind="cpu"} 1`)
}
