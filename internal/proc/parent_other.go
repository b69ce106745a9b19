//go:build unix && !linux

package proc

import "syscall"

// dieWithParent has nothing to set: only Linux has a parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}
