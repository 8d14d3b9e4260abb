// Package icd is the back end for an API whose loader finds installable client drivers: OpenCL or
// Vulkan. Such drivers replace signal handlers, take much memory, crash and hang, so they are
// loaded only in a child process: this same program, stopped in an init function.
package icd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
)

// API is what differs between OpenCL and Vulkan.
type API struct {
	Type devices.Type
	// Name is the API's name for people.
	Name string
	// Loaders are the names to try for the loader's library.
	Loaders []string
	// LoaderPackage and DriverPackages are Debian's, for advice.
	LoaderPackage, DriverPackages string
	// Enumerate runs in the child. Finding no device is not an error.
	Enumerate func(*Library) (Listing, error)
	// Drivers names the drivers that the loader would try.
	Drivers func() []string
	// Isolate returns the NAME=value entries that leave the loader one driver. Scratch is an empty directory.
	Isolate func(driver, scratch string) ([]string, error)
}

// Listing is what a loader shows.
type Listing struct {
	Platforms []string
	Devices   []Device
}

// Register adds the API's back end. Call it from an init function: in the child it does not return.
func Register(api API) {
	serveIfChild(api)
	devices.Register(api.Type.String(), api.Backend)
}

// Backend returns a new back end for the API.
func (api API) Backend() devices.Backend {
	return &backend{api: api, splitTimeout: 2 * time.Second, timeout: 8 * time.Second}
}

type backend struct {
	api API
	// After splitTimeout the drivers are also tried one by one, and after timeout they are given up.
	splitTimeout, timeout time.Duration

	platforms []string
	found     map[string]Device
}

func (b *backend) Probe(ctx context.Context) ([]devices.Info, error) {
	listing, err := b.list(ctx)
	b.platforms, b.found = listing.Platforms, map[string]Device{}
	infos := identify(listing.Devices)
	for i := range infos {
		infos[i].ID = fmt.Sprint(b.api.Type, ":", i)
		b.found[infos[i].ID] = listing.Devices[i]
	}
	if len(infos) == 0 && err == nil {
		err = b.absence()
	}
	return infos, err
}

func (b *backend) absence() error {
	drivers := b.api.Drivers()
	if len(drivers) == 0 {
		return fmt.Errorf("%w: no %s driver is installed (Debian has %s)", devices.ErrAbsent, b.api.Name, b.api.DriverPackages)
	}
	for i, driver := range drivers {
		drivers[i] = filepath.Base(driver)
	}
	return fmt.Errorf("%w: the %s drivers found no device: %s", devices.ErrAbsent, b.api.Name, strings.Join(drivers, ", "))
}

// list prefers the loader's view of all drivers together, since that gives the numbering which
// other programs see. If that crashes or hangs, each driver gets a process of its own.
func (b *backend) list(ctx context.Context) (Listing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, fmt.Errorf("gave no answer in %v", b.timeout))
	defer cancel()
	together := start(ctx, b.api, "")
	select {
	case <-together.done:
		if together.err == nil || errors.Is(together.err, devices.ErrAbsent) {
			return together.listing, together.err
		}
	case <-time.After(b.splitTimeout):
	}
	drivers := b.api.Drivers()
	var apart []*child
	for _, driver := range drivers {
		apart = append(apart, start(ctx, b.api, driver))
	}
	if <-together.done; together.err == nil {
		cancel()
	}
	var joined Listing
	var faults []string
	for i, c := range apart {
		if <-c.done; c.err != nil {
			faults = append(faults, fmt.Sprintf("the driver %s %v", drivers[i], c.err))
		}
		joined.Platforms = append(joined.Platforms, c.listing.Platforms...)
		joined.Devices = append(joined.Devices, c.listing.Devices...)
	}
	switch {
	case together.err == nil || errors.Is(together.err, devices.ErrAbsent):
		return together.listing, together.err
	case len(faults) == 0:
		return joined, fmt.Errorf("the %s loader %w", b.api.Name, together.err)
	}
	return joined, errors.New(strings.Join(faults, "; "))
}

func (b *backend) Sample(_ context.Context, info devices.Info, _ devices.Detail) (devices.Sample, error) {
	d, found := b.found[info.ID]
	if !found {
		return devices.Sample{}, fmt.Errorf("%w: %s", devices.ErrNotFound, info.ID)
	}
	return devices.Sample{Info: info, MemoryTotalBytes: devices.KnownIf(d.MemoryBytes, d.MemoryBytes > 0)}, nil
}

func (b *backend) Attributes(_ context.Context, info devices.Info) (map[string]int64, error) {
	attributes := maps.Clone(b.found[info.ID].Attributes)
	maps.DeleteFunc(attributes, func(_ string, value int64) bool { return value <= 0 }) // the driver did not say
	return attributes, nil
}

func (b *backend) SecondaryType() devices.Type { return b.api.Type }
func (b *backend) Platforms() []string         { return b.platforms }
func (*backend) Close() error                  { return nil }

// Library is a loaded loader.
type Library struct {
	handle  uintptr
	missing []error
}

// Bind makes the function that target points to call the C function of that name.
func (l *Library) Bind(target any, name string) {
	if err := bind(l.handle, target, name); err != nil {
		l.missing = append(l.missing, fmt.Errorf("the loader has no %s", name))
	}
}

// Err says which functions Bind did not find.
func (l *Library) Err() error { return errors.Join(l.missing...) }

// Text returns the C string at the start of a buffer, without the spaces that drivers pad it with.
func Text(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(bytes.TrimSpace(text))
}
