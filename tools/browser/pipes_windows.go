package browser

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// givePipes passes the ends that Chromium reads commands from and writes replies to.
func givePipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(commands.Fd()), syscall.Handle(replies.Fd())}}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", commands.Fd(), replies.Fd()))
}
