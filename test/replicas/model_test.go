package replicas

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
)

// The model of a shelf's main is an append-only list of pushed commits. The
// list that is left at the end gives each commit and each tip its place, so the
// state is just the length.

// nowhere is the place of what is not in the final list.
const nowhere = -1

type kind string

const (
	acknowledged kind = "acknowledged push"
	// unanswered is any push that failed, since it may have landed or may yet.
	unanswered kind = "unanswered push"
	read       kind = "read"
)

// operation is one git command. Its id is the commit pushed or the tip read.
type operation struct {
	kind       kind
	id         string
	start, end int64
}

// landing is one commit of main's first-parent history, and the commit that it brought.
type landing struct{ tip, pushed string }

type step struct {
	kind  kind
	place int
}

var shelfModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) {
		length, s := state.(int), input.(step)
		switch {
		case s.kind == read:
			return s.place == length, length
		case s.place == nowhere:
			return s.kind == unanswered, length
		}
		return s.place == length+1, s.place
	},
}

// foldRetries makes one operation of all the tries to push a commit, from the
// first until one is acknowledged. Pushing a commit again changes nothing, and
// the checker would try every subset of the tries that an outage leaves open.
func foldRetries(operations []operation) (folded []operation) {
	pushes := map[string]operation{}
	for _, op := range operations {
		if op.kind == read {
			folded = append(folded, op)
			continue
		}
		if op.kind == unanswered {
			op.end = math.MaxInt64
		}
		if other, ok := pushes[op.id]; ok {
			if op.start = min(op.start, other.start); other.end < op.end {
				op.kind, op.end = other.kind, other.end
			}
		}
		pushes[op.id] = op
	}
	return slices.AppendSeq(folded, maps.Values(pushes))
}

// span is a stretch of the trial's time.
type span struct{ start, end int64 }

// outside keeps what can be judged although the database went back in time. While
// it did, reads go back, and a push may be lost and come back inside another.
// Such a push is held only to landing by the end of the rewind, if it lands by itself.
func outside(rewinds []span, operations []operation, landings []landing) (kept []operation) {
	landed, accounted := map[string]bool{}, map[string]bool{}
	for _, l := range landings {
		landed[l.pushed] = true
	}
	for _, op := range foldRetries(operations) {
		isDuring := false
		for _, rewind := range rewinds {
			if op.start <= rewind.end && rewind.start <= op.end {
				isDuring, op.end = true, max(op.end, rewind.end)
			}
		}
		if op.kind != read {
			accounted[op.id] = true
		}
		if !isDuring || op.kind != read && landed[op.id] {
			kept = append(kept, op)
		}
	}
	// The landings that no client pushed are the admin's, who brought the lost pushes back.
	for _, l := range landings[1:] {
		if !accounted[l.pushed] {
			kept = append(kept, operation{kind: unanswered, id: l.pushed})
		}
	}
	return kept
}

// linearizable takes the landings oldest first, starting with the project's first commit.
func linearizable(operations []operation, landings []landing) bool {
	var history []porcupine.Operation
	for _, op := range foldRetries(operations) {
		place := slices.IndexFunc(landings, func(l landing) bool {
			return op.kind == read && l.tip == op.id || op.kind != read && l.pushed == op.id
		})
		history = append(history, porcupine.Operation{Input: step{op.kind, place}, Call: op.start, Return: op.end})
	}
	return porcupine.CheckOperations(shelfModel, history)
}

func TestModel(t *testing.T) {
	landings := []landing{{tip: "0"}, {"A", "a"}, {"B", "b"}}
	for name, c := range map[string]struct {
		history []operation
		want    bool
	}{
		"in order":                   {[]operation{{read, "0", 1, 2}, {acknowledged, "a", 3, 4}, {acknowledged, "b", 5, 6}, {read, "B", 7, 8}}, true},
		"overlapping":                {[]operation{{acknowledged, "b", 1, 5}, {acknowledged, "a", 2, 6}, {read, "A", 3, 4}}, true},
		"an unanswered push is late": {[]operation{{unanswered, "a", 1, 2}, {read, "0", 3, 4}, {read, "A", 5, 6}}, true},
		"an unanswered push is lost": {[]operation{{unanswered, "c", 1, 2}, {read, "0", 3, 4}}, true},
		"a push is repeated":         {[]operation{{unanswered, "a", 1, 2}, {acknowledged, "b", 3, 4}, {acknowledged, "a", 5, 6}, {read, "B", 7, 8}}, true},
		"a long outage":              {append(slices.Repeat([]operation{{unanswered, "a", 1, 2}}, 200), operation{read, "0", 3, 4}), true},
		"a stale read after a retry": {[]operation{{unanswered, "a", 1, 2}, {acknowledged, "a", 3, 4}, {read, "0", 5, 6}}, false},
		"a stale read":               {[]operation{{acknowledged, "a", 1, 2}, {read, "0", 3, 4}}, false},
		"reads go back":              {[]operation{{unanswered, "a", 1, 2}, {read, "A", 3, 4}, {read, "0", 5, 6}}, false},
		"a read before its push":     {[]operation{{read, "A", 1, 2}, {unanswered, "a", 3, 4}}, false},
		"a tip that was lost":        {[]operation{{unanswered, "c", 1, 2}, {read, "C", 3, 4}}, false},
		"an acknowledged loss":       {[]operation{{acknowledged, "c", 1, 2}}, false},
		"pushes out of order":        {[]operation{{acknowledged, "b", 1, 2}, {acknowledged, "a", 3, 4}}, false},
	} {
		if got := linearizable(c.history, landings); got != c.want {
			t.Errorf("%s: linearizable is %v", name, got)
		}
	}
}
