//go:build !darwin && !(linux && cgo)

package icd

import (
	"errors"
	"fmt"
)

// A build without cgo stays a static binary, which can load no library.
func load(api API) (*Library, error) {
	return nil, fmt.Errorf("%s support is missing, as this build has no cgo: rebuild with CGO_ENABLED=1", api.Name)
}

func bind(uintptr, any, string) error { return errors.ErrUnsupported }
