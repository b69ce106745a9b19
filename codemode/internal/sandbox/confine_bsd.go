//go:build unix && !linux

package sandbox

// confine leaves memory to the engine's own count: macOS does not hold a process to RLIMIT_DATA.
func confine(uint64) error { return forbidDescriptors() }
