package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// command wraps a program in this system's sandbox.
func (r *runner) command(program []string) (cmd *exec.Cmd, cleanUp func(), err error) {
	switch {
	case r.Unconfined:
		return exec.Command(program[0], program[1:]...), func() {}, nil
	case runtime.GOOS == "linux":
		return r.bubblewrap(program), func() {}, nil
	case runtime.GOOS == "darwin":
		return r.seatbelt(program)
	}
	return nil, nil, fmt.Errorf("there is no sandbox for %s", runtime.GOOS)
}

func remedy() string {
	switch runtime.GOOS {
	case "linux":
		return "Install bubblewrap 0.8 or later (apt install bubblewrap) and permit unprivileged user namespaces"
	case "darwin":
		return "Start toolpost outside any other sandbox"
	}
	return "Use Linux, WSL 2 or macOS"
}

func (r *runner) environment(scratch string) []string {
	path := ""
	for _, folder := range r.Readable {
		path += filepath.Join(folder, "bin") + ":"
	}
	return []string{"PATH=" + path + "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin", "HOME=" + scratch, "TMPDIR=" + scratch, "LANG=C.UTF-8"}
}

// gitControls would let a command run code outside, the next time the user runs git.
func (r *runner) gitControls() []string {
	return []string{filepath.Join(r.dir, ".git", "hooks"), filepath.Join(r.dir, ".git", "config")}
}

// linuxSystem is what programs need. Most of /etc is left out, since keys live there.
const linuxSystem = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/alternatives /etc/ld.so.cache /etc/localtime /etc/passwd /etc/group /etc/fonts /etc/matplotlibrc`

func (r *runner) bubblewrap(program []string) *exec.Cmd {
	size := strconv.FormatInt(r.Memory, 10)
	args := []string{"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--size", size, "--tmpfs", "/tmp"}
	for _, path := range append(strings.Fields(linuxSystem), r.Readable...) {
		args = append(args, "--ro-bind-try", path, path)
	}
	args = append(args, "--bind", r.dir, r.dir)
	// A mount point cannot be renamed, so .git cannot be swapped for a copy.
	for i, path := range append([]string{filepath.Join(r.dir, ".git")}, r.gitControls()...) {
		if real, err := filepath.EvalSymlinks(path); err != nil || real != path {
			continue // Binding a link would bring in whatever it points to.
		} else if i == 0 {
			args = append(args, "--bind", path, path)
		} else {
			args = append(args, "--ro-bind", path, path)
		}
	}
	limits := fmt.Sprintf(`ulimit -c 0 -d %d; ulimit -u 4096 2>/dev/null; exec "$@"`, r.Memory>>10)
	cmd := exec.Command("bwrap", slices.Concat(args,
		[]string{"--remount-ro", "/dev", "--remount-ro", "/proc", "--remount-ro", "/", "--chdir", r.dir, "--", "bash", "-c", limits, "bash"}, program)...)
	cmd.Env = r.environment("/tmp")
	return cmd
}

// seatbeltProfile takes its paths as parameters, so that none is ever read as a rule.
const seatbeltProfile = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero")
  (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Developer") (subpath "/Library/Frameworks") (subpath "/Applications/Xcode.app") (subpath "/opt/homebrew")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write* (subpath (param "FOLDER")) (subpath (param "SCRATCH")) (literal "/dev/null") (subpath "/dev/fd"))
(deny file-write* (subpath (param "HOOKS")) (literal (param "CONFIG")))
`

func (r *runner) seatbelt(program []string) (*exec.Cmd, func(), error) {
	scratch, err := os.MkdirTemp("", "toolpost-shell-")
	if err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	if err != nil {
		return nil, nil, err
	}
	profile, git := seatbeltProfile, r.gitControls()
	args := []string{"-D", "FOLDER=" + r.dir, "-D", "SCRATCH=" + scratch, "-D", "HOOKS=" + git[0], "-D", "CONFIG=" + git[1]}
	for i, folder := range r.Readable {
		profile += fmt.Sprintf("(allow file-read* (subpath (param \"READ%d\")))\n", i)
		args = append(args, "-D", fmt.Sprintf("READ%d=%s", i, folder))
	}
	cmd := exec.Command("/usr/bin/sandbox-exec", slices.Concat(args, []string{"-p", profile}, program)...)
	cmd.Env = r.environment(scratch)
	return cmd, func() { os.RemoveAll(scratch) }, nil
}
