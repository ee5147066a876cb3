package sandboxtest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/rounds"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var repository = flag.String("repository", "", "the absolute `path` of a repository for BenchmarkWarmAttach, in place of a generated one")

const benchConfig = `git:
  credentials: [{match: "%s/", token: CLONE_TOKEN}]
workspaces:
  fix: {repos: {app: "%s"}}
`

// BenchmarkWarmAttach times the whole of gitshelf workspace create, its fetch
// over HTTPS included, against the two git commands at its heart.
func BenchmarkWarmAttach(b *testing.B) {
	forge, shell := forgetest.Start(b), testbed.NewRepo(b)
	var upstream *forgetest.Repo
	if *repository == "" {
		upstream = forge.LargeRepo("acme/app")
	} else {
		upstream = forge.RepoOf("acme/app", *repository)
	}
	state := filepath.Join(shell.Home, "state")
	shell.Write("gitshelf.yaml", fmt.Sprintf(benchConfig, forge.Host, upstream.URL))
	shell.Env = append(shell.Env, "GITSHELF_STATE="+state, "GITSHELF_CA_FILE="+forge.CAFile, "CLONE_TOKEN="+forge.ReadToken)
	key, err := cache.Key("", upstream.URL)
	if err != nil {
		b.Fatal(err)
	}
	// Each starts with nothing of the last one's left to write.
	timed := func(work func()) time.Duration {
		syscall.Sync()
		return rounds.Time(work)
	}
	create := func() time.Duration {
		defer shell.Shell("gitshelf workspace delete bench --force")
		return timed(func() { shell.Shell("gitshelf workspace create fix --name bench") })
	}
	byHand := func(options ...string) func() time.Duration {
		work := filepath.Join(shell.Home, "by-hand")
		return func() time.Duration {
			defer func() { _ = os.RemoveAll(work) }()
			return timed(func() {
				shell.Git(append(options, "clone", "--quiet", "--shared", cache.Dir(filepath.Join(state, "cache"), key), work+"/default")...)
				shell.Git(append(options, "-C", work+"/default", "worktree", "add", "--quiet", "-b", "bench", "../bench")...)
			})
		}
	}
	b.Logf("a cold create took %.1f s", create().Seconds())
	rounds.Compare(b,
		rounds.Work{Name: "git clone --shared and worktree add", Run: byHand()},
		rounds.Work{Name: "… with checkout.workers=0", Run: byHand("-c", "checkout.workers=0")},
		rounds.Work{Name: "gitshelf workspace create", Run: create})
}

// BenchmarkIdleSandbox measures the share of a core that a sandbox takes while its agent does nothing:
// its first process, its saves and its keeper. Each round is one default interval between saves.
func BenchmarkIdleSandbox(b *testing.B) {
	forge, server := forgetest.Start(b), testbed.Start(b, testbed.Options{})
	shell, app := testbed.NewRepo(b), forge.LargeRepo("acme/app")
	server.Create("acme/app", gitshelf.KindShelf)
	name := fmt.Sprint("idle-", os.Getpid())
	shell.Write("gitshelf.yaml", "project: acme/app\n"+fmt.Sprintf(benchConfig, forge.Host, app.URL))
	shell.Env = append(shell.Env, "GITSHELF_STATE="+filepath.Join(shell.Home, "state"), "GITSHELF_CA_FILE="+forge.CAFile,
		"CLONE_TOKEN="+forge.ReadToken, "GITSHELF_URL="+server.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	shell.Shell("gitshelf workspace create fix --name "+name,
		"gitshelf workspace exec "+name+` -- sh -c 'cd "app/$GITSHELF_BRANCH"; for i in $(seq 500); do echo $i > draft-$i; done'`)
	defer shell.Shell("gitshelf workspace delete " + name + " --force")
	time.Sleep(sandbox.DefaultSaveEvery + sandbox.DefaultSaveEvery/2) // That work is saved by then.

	before, began := cpuOf(b, name), time.Now()
	for b.Loop() {
		time.Sleep(sandbox.DefaultSaveEvery)
	}
	b.ReportMetric(100*(cpuOf(b, name)-before).Seconds()/time.Since(began).Seconds(), "%core")
}

// cpuOf sums the time of the processes that have a sandbox's name in their arguments or
// variables, and of the children that they have waited for.
func cpuOf(b *testing.B, name string) (total time.Duration) {
	const tick, userTime, times = 10 * time.Millisecond, 11, 4
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		arguments, _ := os.ReadFile(process + "/cmdline")
		variables, _ := os.ReadFile(process + "/environ")
		stat, err := os.ReadFile(process + "/stat")
		if err != nil || !bytes.Contains(append(arguments, variables...), []byte(name)) {
			continue
		}
		for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userTime:][:times] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	if total == 0 {
		b.Fatal("the sandbox's processes were not found")
	}
	return total
}
