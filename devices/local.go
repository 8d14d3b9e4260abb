package devices

import (
	"context"
	"sync"
)

var local = sync.OnceValue(func() *System { return Open() })

// Local returns the process-wide [System] that the package's functions use. It is opened on first
// use, with the back ends registered by then.
func Local() *System { return local() }

// TrySetDefault calls [System.TrySetDefault] on [Local].
func TrySetDefault(d Device, opts ...DefaultOption) error {
	return Local().TrySetDefault(context.Background(), d, opts...)
}

// UseDefault calls [System.UseDefault] on [Local].
func UseDefault() (Device, error) { return Local().UseDefault(context.Background()) }

// SetExcluded calls [System.SetExcluded] on [Local].
func SetExcluded(excluded ...Device) { Local().SetExcluded(excluded...) }
