package main

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// streamsPerDemand is within what one demand may open.
const streamsPerDemand = 10

func measureStreams(t testing.TB, s scale) []table {
	count, shelf := s.documents/4, layout{s.documents / 4, perFolder}
	heading := []string{"Streams"}
	var pushes []contender
	var delivered atomic.Int64
	for _, variant := range []struct {
		name, filter string
		streams      int
	}{
		{"None", "", 0},
		{fmt.Sprint(count, " that match nothing"), "demand=nobody", count},
		{fmt.Sprint(count, " that get each push"), "type=push", count},
	} {
		server := testbed.Start(t, unhurried)
		p := gitshelfPeer(server)
		pusher := shelf.fill(p.clone(t, "pusher"))
		tokens := make([]string, (variant.streams+streamsPerDemand-1)/streamsPerDemand)
		for i := range tokens {
			tokens[i] = mint(server, fmt.Sprint("watcher-", i))
		}
		now, err := server.API.Project(t.Context(), project)
		check(t, err)
		url := fmt.Sprintf("%s/api/v1/projects/%s/events?after=%d&%s", server.URL, project, now.Seq, variant.filter)
		for i := range variant.streams {
			openStream(t, url, tokens[i/streamsPerDemand], &delivered)
		}
		heading, pushes = append(heading, variant.name), append(pushes, pushing(p, pusher, shelf))
	}
	costs := race(t, s.rounds, pushes)
	testbed.Eventually(t, "each stream has each push", func() bool { return delivered.Load() == int64(count*(s.rounds+1)) })
	return []table{{heading, row("One small push, wall", costs, wallOf), row("… server CPU", costs, cpuIn)}}
}

// openStream counts a stream's events until the part ends.
func openStream(t testing.TB, url, token string, delivered *atomic.Int64) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Accept", "text/event-stream")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s", url, response.Status)
	}
	go func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "data:") {
				delivered.Add(1)
			}
		}
	}()
}
