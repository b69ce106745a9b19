//go:build unix

package proc

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

type group struct{ id int }

func startGroup(cmd *exec.Cmd) (*group, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = !cmd.SysProcAttr.Setsid // A new session is a new group.
	dieWithParent(cmd.SysProcAttr)
	reaper := reaper()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	fmt.Fprintln(reaper, "add", cmd.Process.Pid)
	return &group{cmd.Process.Pid}, nil
}

// Signalling fails only if the group is already gone.
func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
func (g *group) kill()      { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
func (g *group) release()   { fmt.Fprintln(reaper(), "drop", g.id) }

// reaperScript keeps a list of groups and kills them when its input closes.
const reaperScript = `trap '' HUP INT TERM
groups=' '
while read -r verb id; do
	case $verb in
	add) groups="$groups$id " ;;
	drop) groups="${groups%% $id *} ${groups#* $id }" ;;
	esac
done
for id in $groups; do kill -s KILL -- "-$id"; done`

// reaper returns the input of the one process that cleans up after us. The kernel
// closes that pipe however we end, which no signal handler could promise. In an
// image with no shell, only Linux's parent-death signal is left.
var reaper = sync.OnceValue(func() io.Writer {
	cmd := exec.Command("/bin/sh", "-c", reaperScript)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return io.Discard
	}
	return input
})
