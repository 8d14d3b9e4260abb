package fill

import (
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// Channel is one sensor.
type Channel struct {
	// Input is the name of its file, such as "temp2_input".
	Input string
	// Name is its label in snake_case, else the file's prefix, such as "temp2".
	Name string
}

// Sensors is a device's sensors. It keeps the list of channels, and so serves one goroutine.
type Sensors struct {
	sysfs.Dir
	channels map[string][]Channel
}

// OpenSensors finds the sensors of a device without reading any. A device with none yields no readings.
func OpenSensors(device sysfs.Dir) *Sensors {
	chip := &Sensors{Dir: device.Sub("hwmon"), channels: map[string][]Channel{}}
	dirs := chip.Glob("hwmon*")
	for _, dir := range dirs {
		// i915 adds a chip for each tile beside the card's own.
		if len(dirs) == 1 || !strings.Contains(dir.Text("name"), "_gt") {
			chip.Dir = dir
			break
		}
	}
	return chip
}

// Channels lists the sensors of one kind: "temp", "energy", "fan", "in".
func (c *Sensors) Channels(kind string) []Channel {
	channels, listed := c.channels[kind]
	if listed {
		return channels
	}
	for _, file := range c.Glob(kind + "[0-9]*_input") {
		prefix := strings.TrimSuffix(file.Name(), "_input")
		words := strings.FieldsFunc(strings.ToLower(c.Text(prefix+"_label")), func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < '0' || r > '9')
		})
		if len(words) == 0 {
			words = []string{prefix}
		}
		channels = append(channels, Channel{file.Name(), strings.Join(words, "_")})
	}
	c.channels[kind] = channels
	return channels
}

// First returns the first of the files that holds a number, divided by divisor.
func (c *Sensors) First(divisor float64, files ...string) devices.Reading[float64] {
	for _, file := range files {
		if value, ok := c.Scaled(file, divisor); ok && value >= 0 {
			return devices.Known(value)
		}
	}
	return devices.Reading[float64]{}
}

// Read fills in the temperature and fan, and in detail every temperature, voltage and fan speed.
func (c *Sensors) Read(s *devices.Sample, detail devices.Detail) {
	if temperatures := c.Channels("temp"); len(temperatures) > 0 {
		s.TemperatureCelsius = devices.KnownIf(c.Scaled(temperatures[0].Input, 1e3))
	}
	// A card whose firmware drives the fan can show no duty while the fan turns.
	if duty, ok := c.Uint("pwm1"); ok && duty <= 255 && (duty > 0 || c.First(1, "fan1_input").Or(0) == 0) {
		s.FanPercent = devices.Known(float64(duty) * 100 / 255)
	}
	if detail == devices.Brief {
		return
	}
	c.readAll(s, "temp", "temperature_", "_celsius", 1e3)
	c.readAll(s, "in", "", "_volts", 1e3)
	c.readAll(s, "fan", "", "_rpm", 1)
}

func (c *Sensors) readAll(s *devices.Sample, kind, prefix, unit string, divisor float64) {
	for _, channel := range c.Channels(kind) {
		Extra(s, prefix+channel.Name+unit, devices.KnownIf(c.Scaled(channel.Input, divisor)))
	}
}
