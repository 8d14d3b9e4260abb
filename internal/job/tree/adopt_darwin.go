package tree

// AdoptOrphans does nothing: macOS gives every orphan to launchd.
func AdoptOrphans() error { return nil }
