package cockpit

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// The people are made up, as is the shop that they build.
var (
	people   = []string{"Ada Okafor", "Bruno Lima", "Chen Wei", "Dara Novak"}
	agents   = []string{"planner", "coder", "reviewer"}
	services = strings.Fields("auth billing cart catalog checkout delivery email gateway inventory ledger " +
		"loyalty orders payments pricing refunds returns reviews search shipping tax")
	topics = strings.Fields("api cache config database errors events jobs metrics migrations permissions queues retries schema tests timeouts webhooks")
	facets = strings.Fields("overview callers limits failures history runbook")
	// findings are a lesson's file name, title and first sentence. Each takes a service's name.
	findings = [][3]string{
		{"%s-retries", "Retries in %s need an idempotency key", "Without one, a timeout in %s makes the worker charge the customer twice."},
		{"%s-flaky-test", "The %s tests depend on the clock", "They fail around midnight UTC; freeze the time in the %s fixture."},
		{"%s-migration", "Add %s columns without a default", "A default rewrites the whole %s table and locks it for minutes."},
		{"%s-cache", "The %s cache is stale for 30 seconds", "Read from the primary after a write, or %s shows the old value."},
	}
)

// shelfServer is a server whose shelf has 2,000 documents: index/SERVICE/,
// memory/, rules/, and demand/SHOP-101 to SHOP-120.
type shelfServer struct {
	*server
	// Owner is the token of people[0], an admin of acme. Writer and Reader are the next two's.
	Owner, Writer, Reader string
}

var shared struct {
	sync.Mutex
	shelf *shelfServer
}

// bigShelf returns the one such server that all tests share. They may add to it.
func bigShelf(t testing.TB) shelfServer {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.shelf == nil {
		shared.shelf = seed(launch(t, gitserver.Config{ConflictGrace: time.Millisecond}, func(end func()) { atExit = append(atExit, end) }))
	}
	own := *shared.shelf
	own.server = &server{Server: testbed.Elsewhere(t, own.URL), Embedded: own.Embedded, t: t}
	return own
}

func seed(s *server) *shelfServer {
	shelf := &shelfServer{
		server: s,
		Owner:  s.person(people[0], "acme", gitshelf.AccessAdmin),
		Writer: s.person(people[1], project, gitshelf.AccessWrite),
		Reader: s.person(people[2], project, gitshelf.AccessRead),
	}
	s.write(shelf.Owner, "Write down how we work", "rules/reviews.md", reviewRules,
		"rules/secrets.md", "# Secrets\n\nNo credential goes on the shelf. Name the vault's entry instead.\n")
	for i, service := range services {
		demand, person := fmt.Sprintf("SHOP-%d", 101+i), people[i%len(people)]
		s.write(s.agent(person, demand, agents[0]), "Map the "+service+" service", indexOf(service, demand)...)
		s.write(s.agent(person, demand, agents[1+i%2]), "Record what "+service+" taught us", lessonsOf(service, i)...)
	}
	s.write(shelf.Writer, "Ask for two reviewers on payments", "rules/reviews.md", strings.Replace(reviewRules, "| Payments | 1 |", "| Payments | 2 |", 1))
	return shelf
}

func indexOf(service, demand string) []string {
	files := []string{"demand/" + demand + "/plan.md", fmt.Sprintf(plan, service)}
	for _, topic := range topics {
		for _, facet := range facets {
			files = append(files, fmt.Sprintf("index/%s/%s-%s.md", service, topic, facet), fmt.Sprintf(indexPage, service, topic, facet))
		}
	}
	return files
}

func lessonsOf(service string, first int) (files []string) {
	for i := range 3 {
		finding := findings[(first+i)%len(findings)]
		files = append(files, "memory/"+fmt.Sprintf(finding[0], service)+".md",
			fmt.Sprintf("# "+finding[1]+"\n\n"+finding[2]+"\n\nSee [the runbook](../index/%s/retries-runbook.md).\n", service, service, service))
	}
	return files
}

const plan = `# Make %[1]s safe to retry

Callers of %[1]s time out under load and try again, so each write must be idempotent.

- [x] Map the service
- [x] Add a key to each write
- [ ] Remove the old lock
`

const indexPage = `# The %[1]s service: %[2]s %[3]s

How %[1]s handles its %[2]s, and what to check before changing them.

The code is in ` + "`services/%[1]s/%[2]s`" + `. Start with [the overview](%[2]s-overview.md).
`

const reviewRules = `# Code reviews

Every change is reviewed before it merges, whoever or whatever wrote it.

## Who reviews

| Area | Reviewers | Within |
|---|---|---|
| Payments | 1 | 4 hours |
| Migrations | 2 | 1 day |
| All else | 1 | 1 day |

## What to look for

1. A write that can be retried has an idempotency key. See [why](../memory/auth-retries.md).
2. An error names what failed, and wraps its cause:

` + "```go" + `
if err := ledger.Post(ctx, entry); err != nil {
	return fmt.Errorf("post entry %q: %w", entry.ID, err) // keep the cause
}
` + "```" + `

> A review that finds nothing says what it checked.
`
