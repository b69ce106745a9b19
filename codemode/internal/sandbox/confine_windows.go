package sandbox

// confine adds nothing on Windows to the engine's own limits.
func confine(uint64) error { return nil }
