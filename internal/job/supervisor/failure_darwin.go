package supervisor

// watchFailure never knows of one. macOS lists no process on a device either.
func watchFailure(int) func() bool { return func() bool { return false } }
