package events

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// eventReaders are in rising order: each sees all that those before it see.
var eventReaders = []struct {
	name string
	eventReader
}{
	{"a demand token", eventReader{auth.Caller{ProjectUID: "uid"}, []auth.Action{auth.ReadProject}}},
	{"a reader or writer", eventReader{allowed: []auth.Action{auth.ReadProject}}},
	{"a service token", eventReader{allowed: []auth.Action{auth.ReadProject, auth.ManageDemands}}},
	{"an admin", eventReader{allowed: []auth.Action{auth.ReadProject, auth.ManageDemands, auth.ManageProject}}},
}

const (
	forEveryone = iota
	forPeople
	forServices
	forAdmins
)

// fieldAudiences has the first of eventReaders that sees each field of an event.
var fieldAudiences = map[string]int{
	"seq": forEveryone, "uid": forEveryone, "epoch": forEveryone, "type": forEveryone, "time": forEveryone, "withheld": forEveryone,
	"actor": forEveryone, // but for its person: see personAudiences

	// Git, and the routes of files, demands, attention items, mirrors and the project, show these.
	"ref": forEveryone, "before": forEveryone, "after": forEveryone, "pushed": forEveryone, "forced": forEveryone,
	"commits": forEveryone, "paths": forEveryone, "truncated": forEveryone, "options": forEveryone,
	"commit": forEveryone, "demand": forEveryone, "reverts": forEveryone, "attention": forEveryone,
	"project": forEveryone, "mirror": forEveryone, "restore": forEveryone, "held": forEveryone, "proposal": forEveryone,

	// The attention item shows every reader who resolved it.
	"resolvedBy": forEveryone,
	// Only the answer to a commit has these, and it goes to the writer.
	"notes": forEveryone,

	"sandbox": forPeople,
	"outcome": forPeople,
	"grant":   forServices,
	"member":  forAdmins,
	"webhook": forAdmins,
	"purge":   forAdmins,

	"operation": forServices,
}

// personAudiences has the first of eventReaders that sees which person caused each type of event.
var personAudiences = map[int][]gitshelf.EventType{
	forEveryone: {"push", "lesson.recorded", "work.parked", "work.unparked"},
	forServices: {
		"token.created", "token.revoked", "token.revived", "demand.closed", "operation.requested", "operation.ended",
		"sandbox.ready", "sandbox.failed", "sandbox.lost", "sandbox.suspended", "sandbox.deleted",
		"branch.published", "pull-request.opened", "pull-request.updated", "command.exited",
	},
	forAdmins: {
		"project.created", "project.updated", "project.deleted", "project.undeleted", "project.purged",
		"project.restored", "member.added", "member.changed", "member.removed",
		"attention.raised", "attention.opened", "attention.resolved",
		"mirror.added", "mirror.updated", "mirror.sync-requested", "mirror.removed",
		"webhook.added", "webhook.updated", "webhook.rotated", "webhook.replayed", "webhook.removed",
		"of.a-later-release",
	},
}

func TestWithhold_decidesEveryField(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[gitshelf.Event]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		audience, decided := fieldAudiences[name]
		if !decided {
			t.Errorf("who may see an event's %s? Add it to fieldAudiences, and to eventReader.view if not all may", name)
		}
		if field.Type.Kind() != reflect.Pointer {
			if audience != forEveryone {
				t.Errorf("%s is no pointer, so this test cannot tell that it is withheld", name)
			}
			continue
		}
		event := gitshelf.Event{Demand: "another"}
		reflect.ValueOf(&event).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		for rank, reader := range eventReaders {
			shown := reader.view(event)
			present := !reflect.ValueOf(shown).FieldByIndex(field.Index).IsNil()
			if want := rank >= audience; present != want || slices.Contains(shown.Withheld, name) == want {
				t.Errorf("%s sees %s: %t, want %t; withheld are %q", reader.name, name, present, want, shown.Withheld)
			}
		}
	}
}

func TestWithhold_decidesEveryType(t *testing.T) {
	ada := gitshelf.Actor{Person: gitshelf.Person{Name: "Ada", Email: "ada@example.com", ID: "1"}, Token: "id"}
	decided := map[string]bool{}
	for audience, types := range personAudiences {
		for _, kind := range types {
			decided[string(kind)] = true
			for rank, reader := range eventReaders {
				shown := reader.view(gitshelf.Event{Type: kind, Actor: ada})
				if got, want := shown.Actor == ada, rank >= audience; got != want || shown.Actor.Token == "" {
					t.Errorf("%s sees the actor of %s as %+v", reader.name, kind, shown.Actor)
				}
			}
		}
	}
	auditOnly := regexp.MustCompile(`^(person|secret|key|signing-key|master-key|org-shelf|namespace|credential|server|backup)\.`)
	declaration := regexp.MustCompile(`EventType = "(.+?)"`)
	found := 0
	for _, file := range expect.Must(filepath.Glob("../../../*.go")) {
		for _, match := range declaration.FindAllStringSubmatch(string(expect.Must(os.ReadFile(file))), -1) {
			found++
			if !decided[match[1]] && !auditOnly.MatchString(match[1]) {
				t.Errorf("who may see the person behind %s? Add it to personAudiences and actorNeeds", match[1])
			}
		}
	}
	if found < len(decided) {
		t.Errorf("found only %d types in the source", found)
	}
}

func TestWithhold_showsWhatTheReaderKnows(t *testing.T) {
	ada := gitshelf.Actor{Person: gitshelf.Person{Name: "Ada", ID: "1"}, Token: "id"}
	self := eventReader{Caller: auth.Caller{Identity: gitshelf.Identity{Account: "1"}}}
	agent := eventReader{Caller: auth.Caller{
		ProjectUID: "uid", Identity: gitshelf.Identity{Actor: gitshelf.Actor{Demand: "own"}},
	}}
	for name, shown := range map[string]gitshelf.Event{
		"their own deed":     self.view(gitshelf.Event{Type: gitshelf.EventProjectUpdated, Actor: ada}),
		"its own sandbox":    agent.view(gitshelf.Event{Demand: "own", Sandbox: &gitshelf.SandboxReport{}}),
		"an item's author":   agent.view(gitshelf.Event{Actor: ada, Attention: &gitshelf.AttentionItem{Actor: ada}}),
		"an item's resolver": agent.view(gitshelf.Event{Actor: ada, Attention: &gitshelf.AttentionItem{ResolvedBy: ada}}),
	} {
		if len(shown.Withheld) > 0 {
			t.Errorf("%s: %q are withheld", name, shown.Withheld)
		}
	}
}
