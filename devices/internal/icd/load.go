//go:build darwin || (linux && cgo)

package icd

import (
	"cmp"
	"fmt"

	"github.com/ebitengine/purego"
)

func load(api API) (*Library, error) {
	var first error
	for _, name := range api.Loaders {
		handle, err := purego.Dlopen(name, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
		if err == nil {
			return &Library{handle: handle}, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("no %s loader (Debian's is %s): %w", api.Name, api.LoaderPackage, first)
}

func bind(handle uintptr, target any, name string) error {
	address, err := purego.Dlsym(handle, name)
	if err == nil {
		purego.RegisterFunc(target, address)
	}
	return err
}
