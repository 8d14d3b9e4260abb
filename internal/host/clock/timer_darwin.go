package clock

import "errors"

func kernelTimer(func()) (Timer, error) { return Timer{}, errors.ErrUnsupported }
