package local

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// environment is empty for a process that has ended, or is someone else's.
func environment(pid int) []byte {
	pairs, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return pairs
}

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		// The fields follow the program's name, which may hold anything.
		fields := stat[bytes.LastIndexByte(stat, ')')+1:]
		var state string
		p := process{pid: pid}
		if _, err := fmt.Sscan(string(fields), &state, &p.parent); err == nil && state != "Z" {
			all = append(all, p)
		}
	}
	return all, err
}
