package git

import (
	"os/exec"
	"syscall"
)

// watch waits for its input to close, which happens when this program dies,
// and then stops its group: gently at first, so that git removes its locks.
const watch = `trap '' TERM HUP; read -r _; kill -TERM 0; [ -z "$1" ] || rm -rf -- "$1"; sleep 2; kill -KILL 0`

// group is a process group that cannot outlive this program.
type group struct{ leader *exec.Cmd }

func startGroup(litter string) (group, error) {
	leader := exec.Command("/bin/sh", "-c", watch, "gitshelf-watch", litter)
	leader.Dir, leader.Env = "/", []string{"PATH=/usr/bin:/bin"}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return group{}, err
	}
	return group{leader}, leader.Start()
}

func (g group) id() int { return g.leader.Process.Pid }

// end kills the leader, and whatever git left running.
func (g group) end() {
	_ = syscall.Kill(-g.id(), syscall.SIGKILL)
	_ = g.leader.Wait()
}
