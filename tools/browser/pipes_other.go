//go:build !windows

package browser

import (
	"os"
	"os/exec"
)

// givePipes passes the ends that Chromium reads commands from and writes replies to.
func givePipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.ExtraFiles = []*os.File{commands, replies}
}
