package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// tick is the unit of /proc's times on every Linux.
const tick = 10 * time.Millisecond

// cpuOf is the time that a process and its ended children have spent.
func cpuOf(t testing.TB, pid int) (spent time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	check(t, err)
	// After the name come the state, ten more fields, and the four times.
	for _, field := range strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[11:15] {
		ticks, err := strconv.Atoi(field)
		check(t, err)
		spent += time.Duration(ticks) * tick
	}
	return spent
}

// awaitIdle lets a server finish what setting it up left to do, which is no operation's cost.
func awaitIdle(t testing.TB, pid int) {
	for before, spent := -time.Second, cpuOf(t, pid); spent-before > tick; before, spent = spent, cpuOf(t, pid) {
		time.Sleep(20 * tick)
	}
}

// cost is that of one operation.
type cost struct {
	wall, cpu time.Duration
	// cpuMeanwhile leaves out what the server spent between operations.
	cpuMeanwhile time.Duration
}

// contender does an operation on a server that does nothing else.
type contender struct {
	pid int
	// prepare is not timed, but the server's part in it is counted.
	prepare, do func(round int)
}

// race has the contenders take turns, so that they meet the same noise. Work
// that a server puts off, such as repacking, counts toward its CPU.
func race(t testing.TB, rounds int, contenders []contender) []cost {
	costs := make([]cost, len(contenders))
	for round := -1; round < rounds; round++ {
		for i, c := range contenders {
			if round == 0 { // the one before warms up
				costs[i] = cost{cpu: -cpuOf(t, c.pid)}
			}
			if c.prepare != nil {
				c.prepare(round + 1)
			}
			before, start := cpuOf(t, c.pid), time.Now()
			c.do(round + 1)
			costs[i].wall += time.Since(start)
			costs[i].cpuMeanwhile += cpuOf(t, c.pid) - before
		}
	}
	for i, c := range contenders {
		costs[i].wall /= time.Duration(rounds)
		costs[i].cpuMeanwhile /= time.Duration(rounds)
		costs[i].cpu = (costs[i].cpu + cpuOf(t, c.pid)) / time.Duration(rounds)
	}
	return costs
}

func wallOf(c cost) time.Duration { return c.wall }
func cpuIn(c cost) time.Duration  { return c.cpu }

// table has its heading in the first row.
type table [][]string

// row gives each cost, and after the first its ratio to that.
func row(name string, costs []cost, pick func(cost) time.Duration) []string {
	cells := []string{name}
	for i, c := range costs {
		cell := fmt.Sprintf("%.1f ms", float64(pick(c))/float64(time.Millisecond))
		if pick(c) < 2*time.Millisecond {
			cell = fmt.Sprintf("%.2f ms", float64(pick(c))/float64(time.Millisecond))
		}
		if i > 0 {
			cell += fmt.Sprintf(" (%.2f ×)", float64(pick(c))/float64(pick(costs[0])))
		}
		cells = append(cells, cell)
	}
	return cells
}

func (rows table) print(to io.Writer) {
	columns := tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	fmt.Fprintln(columns)
	_ = columns.Flush()
}
