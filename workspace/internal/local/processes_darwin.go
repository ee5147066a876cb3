package local

import "golang.org/x/sys/unix"

// zombie is SZOMB of <sys/proc.h>.
const zombie = 5

// environment also holds the process's arguments. It is empty for one that has
// ended, or is someone else's.
func environment(pid int) []byte {
	pairs, _ := unix.SysctlRaw("kern.procargs2", pid)
	return pairs
}

func processes() ([]process, error) {
	entries, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for _, entry := range entries {
		if entry.Proc.P_stat != zombie {
			all = append(all, process{identity{int(entry.Proc.P_pid), entry.Proc.P_starttime.Nano()}, int(entry.Eproc.Ppid)})
		}
	}
	return all, err
}
