package replicas

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var (
	pushes = flag.Int("pushes", 48, "acknowledged pushes that TestFaults waits for")
	seed   = flag.Uint64("seed", 1, "seed of TestFaults' faults and commands")
)

const (
	shelf   = "acme/app"
	clients = 16
	// pushesPerFault spaces the faults of a long run. A short one has each kind once.
	pushesPerFault = 100
	// mostBulky is about how many pushes of a long run go through the blob store. That
	// makes a shelf of over 32 MiB, whose copies are checked in the background, and
	// still lets sixteen clones of it be kept up to date on a small machine.
	mostBulky = 150
)

// trial is stock git clients at work on one shelf while its servers fail.
type trial struct {
	*testbed.Fleet
	t       *testing.T
	storage testbed.Storage
	db      *database
	began   time.Time
	acked   atomic.Int64

	mu      sync.Mutex
	history []operation
	// waiting has the commit of each client whose last push failed.
	waiting map[*testbed.Repo]string
	// rewinds last from when the standby began to lag until the lost pushes were back.
	rewinds []span
	// recovered are the folders of the copies that were set aside.
	recovered map[string]bool
}

func TestFaults(t *testing.T) {
	storage, db := startWithStandby(t, true)
	x := &trial{
		t: t, storage: storage, db: db, Fleet: storage.StartReplicas(t, 3, testbed.Options{}), began: time.Now(),
		waiting: map[*testbed.Repo]string{}, recovered: map[string]bool{},
	}
	x.Create(shelf, gitshelf.KindShelf)
	var repos []*testbed.Repo
	for i := range clients {
		repos = append(repos, x.Clone(shelf, x.Mint(shelf, gitshelf.TokenRequest{Demand: fmt.Sprint("d", i), TTL: gitshelf.MaxTokenTTL}).Token))
	}
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	finish := func() { stop(); working.Wait() }
	defer finish()
	defer func() { t.Logf("it ended after %d acknowledged pushes", x.acked.Load()) }()
	for i, repo := range repos {
		working.Go(func() { x.work(ctx, i, repo) })
	}
	readers := []*reader{{}, {sendsUID: true}}
	for _, r := range readers {
		working.Go(func() {
			for timing.Sleep(ctx, 100*time.Millisecond) == nil {
				r.readOn(ctx, x.API)
			}
		})
	}
	faults := x.injectFaults()
	finish()
	// Once the faults are over, no client is left refused, and each can read.
	for _, repo := range repos {
		testbed.Eventually(t, "each client pushes and reads", func() bool {
			return (x.waiting[repo] == "" || x.push(repo, x.waiting[repo])) && x.readTip(repo, "protocol.version=2")
		})
	}
	t.Logf("seed %d: %d faults, %d acknowledged pushes, %d unanswered, %d reads; %d rewinds, with %d copies set aside",
		*seed, faults, x.count(acknowledged), x.count(unanswered), x.count(read), len(x.rewinds), len(x.recovered))

	// What is checked must come from the database and the store alone.
	for _, replica := range x.Replicas {
		replica.LoseDisk()
	}
	x.Replicas[0].Restart()
	landings := x.checkRepository()
	x.checkEvents(landings)
	for _, r := range readers {
		r.check(x)
	}
	if !linearizable(outside(x.rewinds, x.history, landings), landings) {
		t.Errorf("the history is not linearizable:\n%v\nlandings: %v\nrewinds: %v", x.history, landings, x.rewinds)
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
		func() { x.db.primary.Kill(); x.db.primary.Restart() }, func() { x.db.primary.Restart() },
		func() { x.storage.S3.Kill(); x.storage.S3.Restart() },
		x.db.failOver, x.loseStandbyThenPrimary, x.rewind, func() { x.rot(random) },
	}
	for total := max(*pushes/pushesPerFault, len(kinds)); count < total; count++ {
		// On a large shelf a fault outlasts its share of the pushes, and the run would go far past its end.
		if count >= len(kinds) && x.acked.Load() >= int64(*pushes) {
			break
		}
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

// loseStandbyThenPrimary fails over to a standby that lacks what the primary showed after a restart.
func (x *trial) loseStandbyThenPrimary() {
	x.db.standby.Stop()
	x.db.primary.AwaitBlockedCommit()
	x.db.primary.Kill()
	x.db.primary.Restart()
	x.db.primary.AwaitBlockedCommit()
	time.Sleep(1500 * time.Millisecond) // A round of each replica's background work sees the write too.
	x.db.failOver()
}

// rewind fails over to a standby that lacks acknowledged pushes, and then does what the attention items say.
func (x *trial) rewind() {
	began := x.now()
	x.mu.Lock()
	x.rewinds = append(x.rewinds, span{began, math.MaxInt64})
	x.mu.Unlock()
	x.db.primary.WaitForStandby(false)
	x.db.standby.Stop()
	x.awaitPushes(int(x.acked.Load()) + clients + 1) // One at least began after the standby stopped.
	x.db.failOver()                                  // to a server that waits for its standby again

	admin := x.Repo(testbed.AdminToken)
	testbed.Eventually(x.t, "the admin clones", func() bool { _, err := admin.Try("clone", "--quiet", x.CloneURL(shelf), "."); return err == nil })
	for _, replica := range x.Replicas {
		testbed.Eventually(x.t, "each replica answers", func() bool { _, err := replica.API.ListRefs(x.t.Context(), shelf); return err == nil })
		for _, dir := range setAside(x.t, replica) {
			if !x.recovered[dir] {
				x.recover(admin, dir)
			}
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.rewinds[len(x.rewinds)-1].end = x.now()
}

func (x *trial) recover(admin *testbed.Repo, dir string) {
	testbed.Eventually(x.t, "the item of "+dir+" brings its pushes back", func() bool {
		for _, item := range lostWrites(x.t, x.Server, shelf) {
			if strings.Contains(item.Message, dir) {
				script := strings.Join(testbed.IndentedCommands(item.Fix), "\n")
				return admin.Command("sh", "-ec", script).Run() == nil
			}
		}
		return false
	})
	x.recovered[dir] = true
}

// rot changes one byte of a replica's largest pack, and waits until that replica serves a whole clone again.
func (x *trial) rot(random *rand.Rand) {
	replica := x.Replicas[random.IntN(len(x.Replicas))]
	var size int64
	testbed.Eventually(x.t, "a pack is damaged", func() bool {
		_, _ = replica.API.ListRefs(x.t.Context(), shelf) // builds the copy
		packs, _ := filepath.Glob(filepath.Join(replica.DataDir, "repos", "*.git", "objects", "pack", "*.pack"))
		var largest string
		size = 0
		for _, pack := range packs {
			if info, err := os.Stat(pack); err == nil && info.Size() > size {
				largest, size = pack, info.Size()
			}
		}
		return size > 0 && flipByte(largest, random.Int64N(size)) == nil
	})
	testbed.Eventually(x.t, "the replica serves a clone", func() bool {
		began := time.Now()
		output, err := replica.Repo(testbed.AdminToken).Try("clone", "--quiet", "--bare", replica.CloneURL(shelf), ".")
		if err != nil {
			x.t.Logf("a clone of the damaged copy (largest pack: %d bytes) failed after %s: %s", size, time.Since(began), output)
		}
		return err == nil
	})
	// A byte that no clone reads, as in a pack's trailer, is for verify to find.
	testbed.Eventually(x.t, "verify finds no more damage", func() bool {
		result, err := replica.API.Verify(x.t.Context(), gitshelf.VerifyRequest{Project: shelf}, nil)
		for _, finding := range result.Findings {
			if finding.Kind != gitshelf.DamageCopy {
				x.t.Fatalf("the damage spread: %v", finding)
			}
		}
		return err == nil && len(result.Findings) == 0
	})
}

func flipByte(path string, at int64) error {
	if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var content [1]byte
	if _, err := file.ReadAt(content[:], at); err != nil {
		return err
	}
	content[0] ^= 0xff
	_, err = file.WriteAt(content[:], at)
	return err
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
		if random.IntN(max(16, *pushes/mostBulky)) == 0 {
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
		// Until they are back, a clone that pulled lost commits may not push them: others wrote them.
		if strings.Contains(output, "the server failed") || strings.Contains(output, "gitshelf: refused") && !x.rewoundSince(op.start) {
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

func (x *trial) rewoundSince(start int64) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.rewinds) > 0 && x.rewinds[len(x.rewinds)-1].end >= start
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
	onMain, pushed := map[string]bool{}, map[string]bool{}
	for _, id := range strings.Fields(repo.Git("rev-list", "HEAD")) {
		onMain[id] = true
	}
	for _, op := range x.history {
		if op.kind == acknowledged && !onMain[op.id] {
			x.t.Errorf("%s was acknowledged and is lost", op.id)
		}
		if op.kind != read {
			pushed[op.id] = true
		}
	}
	if files := strings.Fields(repo.Git("ls-files", "memory/*/[0-9]*.md")); len(files) != len(pushed) {
		x.t.Errorf("%d pushes of one new file each left %d files", len(pushed), len(files))
	}
	return landings
}

// checkEvents finds no gap in the journal, and one event for each landing.
func (x *trial) checkEvents(landings []landing) {
	told := []string{landings[0].tip}
	var last int64
	for _, event := range x.Events(shelf, "") {
		if event.Seq != last+1 && event.Restore == nil {
			x.t.Fatalf("event %d follows event %d", event.Seq, last)
		}
		last = event.Seq
		at := int64(event.Time.Sub(x.began))
		if event.Restore != nil && !slices.ContainsFunc(x.rewinds, func(s span) bool { return s.start <= at && at <= s.end }) {
			x.t.Errorf("event %d reports a loss, and the database had not gone back", event.Seq)
		}
		if event.Type != gitshelf.EventPush {
			continue
		}
		if tip := told[len(told)-1]; event.Before != tip {
			x.t.Errorf("event %d moves main from %s, but it was at %s", event.Seq, event.Before, tip)
		}
		told = append(told, event.After)
	}
	if !slices.EqualFunc(told, landings, func(tip string, l landing) bool { return tip == l.tip }) {
		x.t.Errorf("the events tell of the tips %v, and main has the landings %v", told, landings)
	}
}
