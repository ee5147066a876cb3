package replicas

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

var (
	pushes = flag.Int("pushes", 48, "acknowledged pushes that TestFaults waits for")
	seed   = flag.Uint64("seed", 1, "seed of TestFaults' faults and commands")
)

const (
	shelf   = "acme/app"
	clients = 16
	// pushesPerFault spaces the faults of a long run. A short one has each kind once.
	pushesPerFault = 40
)

// trial is stock git clients at work on one shelf while its servers fail.
type trial struct {
	*testbed.Fleet
	t       *testing.T
	storage testbed.Storage
	began   time.Time
	acked   atomic.Int64

	mu      sync.Mutex
	history []operation
	// waiting has the commit of each client whose last push failed.
	waiting map[*testbed.Repo]string
}

func TestFaults(t *testing.T) {
	storage := testbed.StartStorage(t)
	x := &trial{t: t, storage: storage, Fleet: storage.StartReplicas(t, 3, testbed.Options{}), began: time.Now(), waiting: map[*testbed.Repo]string{}}
	x.Create(shelf, gitshelf.KindShelf)
	var repos []*testbed.Repo
	for i := range clients {
		repos = append(repos, x.Clone(shelf, x.Mint(shelf, gitshelf.TokenRequest{Demand: fmt.Sprint("d", i), TTL: gitshelf.MaxTokenTTL}).Token))
	}
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	finish := func() { stop(); working.Wait() }
	defer finish()
	for i, repo := range repos {
		working.Go(func() { x.work(ctx, i, repo) })
	}
	faults := x.injectFaults()
	finish()
	// Once the faults are over, no client is left refused, and each can read.
	for _, repo := range repos {
		testbed.Eventually(t, "each client pushes and reads", func() bool {
			return (x.waiting[repo] == "" || x.push(repo, x.waiting[repo])) && x.readTip(repo, "protocol.version=2")
		})
	}
	t.Logf("seed %d: %d faults, %d acknowledged pushes, %d unanswered, %d reads", *seed, faults, x.count(acknowledged), x.count(unanswered), x.count(read))

	// What is checked must come from the database and the store alone.
	for _, replica := range x.Replicas {
		replica.LoseDisk()
	}
	x.Replicas[0].Restart()
	landings := x.checkRepository()
	x.checkEvents(landings)
	if !linearizable(x.history, landings) {
		t.Errorf("the history is not linearizable:\n%v\nlandings: %v", x.history, landings)
	}
}

func (x *trial) count(of kind) int {
	return len(slices.DeleteFunc(slices.Clone(x.history), func(op operation) bool { return op.kind != of }))
}

// injectFaults paces itself by the pushes, so that a slow machine sees as many of both.
func (x *trial) injectFaults() (count int) {
	random := rand.New(rand.NewPCG(*seed, clients))
	var down *testbed.Server
	replica := func(fail func(*testbed.Server)) func() {
		return func() { down = x.Replicas[random.IntN(len(x.Replicas))]; fail(down) }
	}
	kinds := []func(){
		replica((*testbed.Server).Kill), replica((*testbed.Server).LoseDisk),
		func() { x.storage.Postgres.Kill(); x.storage.Postgres.Restart() }, x.storage.Postgres.Restart,
		func() { x.storage.S3.Kill(); x.storage.S3.Restart() },
	}
	for total := max(*pushes/pushesPerFault, len(kinds)); count < total; count++ {
		if count%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		x.awaitPushes((count + 1) * *pushes / (total + 1))
		if kinds[count%len(kinds)](); down != nil {
			x.awaitPushes(0) // the others go on without it
			down.Restart()
			down = nil
		}
	}
	x.awaitPushes(*pushes)
	return count
}

// awaitPushes waits for the total, and for at least one more.
func (x *trial) awaitPushes(total int) {
	for more := true; more; more = x.acked.Load() < int64(total) {
		before := x.acked.Load()
		testbed.Eventually(x.t, "another push is acknowledged", func() bool { return x.acked.Load() > before })
	}
}

// work pushes each commit until it is acknowledged, as a sandbox does.
func (x *trial) work(ctx context.Context, client int, repo *testbed.Repo) {
	random := rand.New(rand.NewPCG(*seed, uint64(client)))
	for n := 0; ctx.Err() == nil; n++ {
		content := fmt.Sprintf("# Note %d of client %d\n", n, client)
		if random.IntN(16) == 0 {
			content += bulky(random)
		}
		id := repo.Save(fmt.Sprintf("memory/%d/%d.md", client, n), content)
		for !x.push(repo, id) && ctx.Err() == nil {
			time.Sleep(500 * time.Millisecond)
		}
		protocol := fmt.Sprint("protocol.version=", 2*random.IntN(2))
		x.readTip(repo, protocol)
		if random.IntN(8) == 0 {
			_, _ = repo.Try("-c", protocol, "pull", "--quiet", "--ff-only") // may meet a fault
		}
	}
}

func (x *trial) push(repo *testbed.Repo, id string) bool {
	op := operation{kind: acknowledged, id: id, start: x.now()}
	output, err := repo.Try("push", "--quiet", "origin", "HEAD:main")
	if err == nil {
		x.acked.Add(1)
	} else {
		op.kind = unanswered
		if strings.Contains(output, "the server failed") || strings.Contains(output, "gitshelf: refused") {
			x.t.Errorf("a push failed for no outage:\n%s", output)
		}
	}
	x.record(op)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.waiting[repo] = id; err == nil {
		delete(x.waiting, repo)
	}
	return err == nil
}

func (x *trial) readTip(repo *testbed.Repo, protocol string) bool {
	start := x.now()
	listing, err := repo.Command("git", "-c", protocol, "ls-remote", "origin", "refs/heads/main").Output()
	if err == nil {
		tip, _, _ := strings.Cut(string(listing), "\t")
		x.record(operation{kind: read, id: tip, start: start})
	}
	return err == nil
}

func (x *trial) now() int64 { return int64(time.Since(x.began)) }

func (x *trial) record(op operation) {
	op.end = x.now()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.history = append(x.history, op)
}

// checkRepository finds each pushed commit landed at most once, with its file, and returns the landings.
func (x *trial) checkRepository() (landings []landing) {
	repo := x.Clone(shelf, testbed.AdminToken)
	repo.Git("fsck", "--strict")
	landed := map[string]bool{}
	for line := range strings.Lines(repo.Git("log", "--first-parent", "--reverse", "--format=%H %P")) {
		ids := strings.Fields(line)
		next := landing{tip: ids[0]}
		if len(landings) > 0 {
			next.pushed = ids[len(ids)-1]
		}
		if landed[next.pushed] {
			x.t.Errorf("%s landed twice", next.pushed)
		}
		landed[next.pushed], landings = true, append(landings, next)
	}
	for _, op := range x.history {
		if op.kind == acknowledged && !landed[op.id] {
			x.t.Errorf("%s was acknowledged and is lost", op.id)
		}
	}
	if files := strings.Fields(repo.Git("ls-files", "memory/*/[0-9]*.md")); len(files) != len(landings)-1 {
		x.t.Errorf("%d pushes of one new file each left %d files", len(landings)-1, len(files))
	}
	return landings
}

// checkEvents finds no gap in the journal, and one event for each landing.
func (x *trial) checkEvents(landings []landing) {
	told := []string{landings[0].tip}
	for i, event := range x.Events(shelf, "") {
		if event.Seq != int64(i+1) {
			x.t.Fatalf("event %d has the number %d", i+1, event.Seq)
		}
		if event.Type != gitshelf.EventPush || event.Actor.Demand == "" {
			continue
		}
		if last := told[len(told)-1]; event.Before != last {
			x.t.Errorf("event %d moves main from %s, but it was at %s", event.Seq, event.Before, last)
		}
		told = append(told, event.After)
	}
	if !slices.EqualFunc(told, landings, func(tip string, l landing) bool { return tip == l.tip }) {
		x.t.Errorf("the events tell of the tips %v, and main has the landings %v", told, landings)
	}
}
