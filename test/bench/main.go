// Command bench measures gitshelf beside its peers, in one run, and prints the
// ratios. docs/performance.md has the method. It needs Linux.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// scale is how much work each part does.
type scale struct {
	documents, rounds   int
	clients, pushesEach int
	writers, pushes     int
	history             int
	flat                []int
	flatRate            int
	days                []daySize
}

var (
	fullScale = scale{
		documents: 2000, rounds: 100, clients: 16, pushesEach: 3, writers: 64, pushes: 3200, history: 20_000,
		flat: []int{500, 5000, 20_000}, flatRate: 5000, days: []daySize{{50, 5, 200}, {500, 50, 200}},
	}
	smokeScale = scale{
		documents: 40, rounds: 2, clients: 2, pushesEach: 1, writers: 2, pushes: 4, history: 4,
		flat: []int{4}, flatRate: 4, days: []daySize{{3, 2, 100}},
	}
)

type part struct {
	name    string
	measure func(testing.TB, scale) []table
}

var parts = []part{
	{"flat", measureFlat}, {"peers", comparePeers}, {"rate", measureRate}, {"replicas", measureReplicas},
	{"growth", measureGrowth}, {"streams", measureStreams}, {"day", measureDay},
}

// program runs the parts that were asked for.
type program struct {
	only  []string
	scale scale
}

func main() {
	if root := os.Getenv(backendVariable); root != "" {
		serveBackend(root)
	}
	only := flag.String("only", "flat,peers,rate,replicas,growth,streams,day", "the `parts` to run")
	smoke := flag.Bool("smoke", false, "do so little that the figures mean nothing")
	flag.Parse()
	p := program{only: strings.Split(*only, ","), scale: fullScale}
	if *smoke {
		p.scale = smokeScale
	}
	for _, name := range p.only {
		if !slices.ContainsFunc(parts, func(known part) bool { return known.name == name }) {
			fmt.Fprintf(os.Stderr, "bench: there is no part %q\nfix: choose from %s\n", name, flag.Lookup("only").DefValue)
			os.Exit(2)
		}
	}
	testbed.Main(p)
}

// Run returns the exit status.
func (p program) Run() (status int) {
	for _, part := range parts {
		if !slices.Contains(p.only, part.name) {
			continue
		}
		passed := runAlone(part.name, func(t testing.TB) {
			for _, result := range part.measure(t, p.scale) {
				result.print(os.Stdout)
			}
		})
		if !passed {
			status = 1
		}
	}
	return status
}
