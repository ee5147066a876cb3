package replicas

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// database is a primary and a standby, which change places at each failover.
type database struct{ primary, standby *pgtest.Server }

// startWithStandby returns storage whose replicas find whichever server is the primary.
func startWithStandby(t testing.TB, synchronous bool) (testbed.Storage, *database) {
	storage := testbed.StartStorage(t)
	storage.Postgres.WaitForStandby(synchronous)
	db := &database{primary: storage.Postgres, standby: storage.Postgres.StartStandby()}
	storage.Database = db.primary.With(db.standby, storage.Database)
	return storage, db
}

// failOver promotes the standby with whatever it has, and rebuilds the old primary as its standby.
func (db *database) failOver() {
	db.primary.Kill()
	db.standby.Restart()
	db.standby.Promote()
	db.primary, db.standby = db.standby, db.primary
	db.standby.Follow(db.primary)
}

// through returns a clone that talks to one replica alone.
func through(replica *testbed.Server, project string) *testbed.Repo {
	return replica.Clone(project, testbed.AdminToken)
}

func lostWrites(t testing.TB, via *testbed.Server, project string) []gitshelf.AttentionItem {
	items, err := via.API.ListAttention(t.Context(), project, client.AttentionFilter{State: gitshelf.AttentionOpen})
	if err != nil && !errors.Is(err, gitshelf.ErrUnavailable) {
		t.Fatal(err)
	}
	return slices.DeleteFunc(items, func(item gitshelf.AttentionItem) bool { return item.Kind != gitshelf.AttentionWritesLost })
}

func setAside(t testing.TB, replica *testbed.Server) []string {
	return expect.Value(filepath.Glob(filepath.Join(replica.DataDir, "repos", "set-aside", "*")))(t)
}

func TestFailover_toAStandbyThatLags(t *testing.T) {
	t.Parallel()
	storage, db := startWithStandby(t, false)
	fleet := storage.StartReplicas(t, 2, testbed.Options{})
	r1, r2 := fleet.Replicas[0], fleet.Replicas[1]
	r1.Create(shelf, gitshelf.KindShelf)
	early := through(r1, shelf)
	early.Save("memory/one.md", "# One\n")
	early.Git("push")
	shared := expect.Value(r1.API.Events(t.Context(), shelf, gitshelf.EventQuery{}))(t)
	db.primary.AwaitStandby()
	db.standby.Stop()

	// Only r1 knows of this push, and it hears nothing until r2 has used the number again.
	r2.Stop()
	two := early.Save("memory/two.md", "# Two\n")
	early.Git("push")
	early.Git("pull")
	lost := expect.Value(r1.API.Events(t.Context(), shelf, gitshelf.EventQuery{}))(t)
	thaw := r1.Freeze()
	db.failOver()
	r2.Restart()
	late := through(r2, shelf)
	other := late.Save("memory/other.md", "# Other\n")
	late.Git("push")
	expect.Equal(t, "the number given out again", expect.Value(r2.API.Project(t.Context(), shelf))(t).Seq, lost.Next)
	_, err := r2.API.Events(t.Context(), shelf, gitshelf.EventQuery{After: lost.Next, UID: lost.UID})
	expect.Refused(t, err, gitshelf.ErrConflict, "--after 0")
	thaw()

	var tip string
	testbed.Eventually(t, "r1 answers", func() bool {
		tip, err = early.Try("ls-remote", "origin", "main")
		return err == nil
	})
	expect.Equal(t, "the tip on r1", strings.TrimSpace(tip), late.Git("ls-remote", "origin", "main"))
	early.Save("memory/child.md", "# A child of what was lost\n")
	testbed.Eventually(t, "the child is pushed", func() bool { _, err := early.Try("push"); return err == nil })
	for _, replica := range fleet.Replicas {
		fresh := through(replica, shelf)
		fresh.Git("fsck", "--strict")
		fresh.Git("merge-base", "--is-ancestor", other, "HEAD")
	}

	testbed.Eventually(t, "an item is raised", func() bool { return len(lostWrites(t, r2, shelf)) > 0 })
	items, asides := lostWrites(t, r2, shelf), setAside(t, r1)
	if len(items) != 1 || len(asides) != 1 {
		t.Fatalf("items: %v\ncopies set aside: %v", items, asides)
	}
	expect.Contains(t, items[0].Message, asides[0])
	late.Git("--git-dir", asides[0], "merge-base", "--is-ancestor", two, "main")

	for _, query := range []gitshelf.EventQuery{{After: lost.Next}, {After: lost.Next, Epoch: lost.Epoch}, {After: lost.Next, UID: lost.UID}} {
		_, err := r2.API.Events(t.Context(), shelf, query)
		expect.Refused(t, err, gitshelf.ErrConflict, fmt.Sprint("--after ", shared.Next))
	}
	// The fix works, also for a reader that takes one event at a time.
	var read []string
	for query := (gitshelf.EventQuery{After: shared.Next, Limit: 1}); ; {
		page := expect.Value(r2.API.Events(t.Context(), shelf, query))(t)
		read = append(read, page.Events[0].Pushed, string(page.Events[0].Type))
		if query.After, query.Epoch = page.Next, page.Epoch; !page.More {
			break
		}
	}
	expect.Contains(t, strings.Join(read, " "), other, string(gitshelf.EventProjectRestored))
}

func TestStandby_thatIsDownStopsWhatItLacks(t *testing.T) {
	// Each is a way in which PostgreSQL comes to show a commit that no standby has.
	for name, interrupt := range map[string]func(primary *pgtest.Server){
		"the server gives up":      func(*pgtest.Server) {},
		"an administrator cancels": (*pgtest.Server).CancelBlockedCommits,
		"the primary restarts":     func(primary *pgtest.Server) { primary.Kill(); primary.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storage, db := startWithStandby(t, true)
			fleet := storage.StartReplicas(t, 2, testbed.Options{})
			writer, reader := fleet.Replicas[0], fleet.Replicas[1]
			writer.Create(shelf, gitshelf.KindShelf)
			repo, elsewhere := through(writer, shelf), through(reader, shelf)
			tip := repo.Git("ls-remote", "origin", "main")
			repo.Save("memory/note.md", "# Note\n")
			mustFail := func() {
				if output, err := repo.Try("push"); err == nil {
					t.Errorf("a push was acknowledged with the standby down:\n%s", output)
				}
			}

			db.standby.Stop()
			var running sync.WaitGroup
			running.Go(mustFail)
			db.primary.AwaitBlockedCommit()
			interrupt(db.primary)
			running.Wait()
			running.Go(mustFail)
			running.Go(func() {
				if served, err := elsewhere.Try("ls-remote", "origin", "main"); err == nil && strings.TrimSpace(served) != tip {
					t.Error("a push that no standby has was served")
				}
			})
			if page, _ := reader.API.Events(t.Context(), shelf, gitshelf.EventQuery{Type: gitshelf.EventPush}); len(page.Events) > 0 {
				t.Error("an event that no standby has was served")
			}
			running.Wait()
			expect.Contains(t, reader.Log(), "synchronous standby")

			db.standby.Restart()
			testbed.Eventually(t, "the push is acknowledged", func() bool { _, err := repo.Try("push"); return err == nil })
			db.failOver()
			testbed.Eventually(t, "the new primary is used", func() bool { _, err := elsewhere.Try("pull"); return err == nil })
			expect.Equal(t, "the note", elsewhere.Read("memory/note.md"), "# Note\n")
			expect.Equal(t, "the pushes", len(fleet.Events(shelf, gitshelf.EventPush)), 1)
			expect.Equal(t, "the items", len(lostWrites(t, fleet.Server, shelf)), 0)
		})
	}
}
