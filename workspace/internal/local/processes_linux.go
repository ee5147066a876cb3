package local

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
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
		if p, ok := readProcess(pid); ok {
			all = append(all, p)
		}
	}
	return all, err
}

// readProcess reads the fields of proc_pid_stat(5) that follow the program's
// name, which may hold anything.
func readProcess(pid int) (process, bool) {
	const state, parent, startTime = 0, 1, 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return process{}, false
	}
	p := process{identity: identity{pid: pid}}
	_, err := fmt.Sscan(fields[parent]+" "+fields[startTime], &p.parent, &p.started)
	return p, err == nil
}
