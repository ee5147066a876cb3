package replicas

import (
	"fmt"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Three replicas fit PgBouncer's default pool. A fourth, as in an upgrade, does not, and they take turns.
func TestFleet_behindPgBouncer(t *testing.T) {
	servers := testbed.Storage{Postgres: pgtest.StartNewest(t), S3: s3test.Start(t)}
	for _, count := range []int{3, 4} {
		t.Run(fmt.Sprint(count, " replicas"), func(t *testing.T) {
			storage := servers.Fresh(t)
			storage.Database = storage.Postgres.BehindPgBouncer(storage.Database)
			fleet := storage.StartReplicas(t, count, testbed.Options{})
			const projects, writers = 12, 6
			var requests sync.WaitGroup
			for project := range projects {
				fleet.Create(fmt.Sprint("acme/p", project), gitshelf.KindShelf)
			}
			for i := range projects * writers {
				requests.Go(func() {
					via, project := fleet.Replicas[i%count], fmt.Sprint("acme/p", i/writers)
					if _, err := via.API.Commit(t.Context(), project, note(fmt.Sprintf("memory/%d.md", i))); err != nil {
						t.Errorf("commit %d: %v", i, err)
					}
				})
			}
			requests.Wait()
			// The client repeats a request that gets a 503, so only the logs would show it.
			for _, replica := range fleet.Replicas {
				expect.Contains(t, replica.Log(), "status=201")
				expect.Lacks(t, replica.Log(), "status=503")
			}
		})
	}
}
