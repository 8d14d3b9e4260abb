//go:build linux && cgo

// Package e2e tests the real binary on the stand-in driver.
package e2e

import (
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }
