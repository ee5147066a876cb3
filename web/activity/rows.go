package activity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
)

const pathsPerRow = 3

// family is the types that share the part before their dot.
type family struct{ Type, Label, Icon string }

var families = []family{
	{"push", "Pushes", "commit"}, {"lesson", "Lessons", "lesson"}, {"attention", "Attention", "inbox"},
	{"demand", "Closed demands", "demand"}, {"token", "Tokens", "key"}, {"sandbox", "Sandboxes", "box"},
	{"branch", "Published branches", "branch"}, {"pull-request", "Pull requests", "code"}, {"command", "Commands", "box"},
	{"operation", "Requests about sandboxes", "box"},
	{"work", "Parked work", "clock"}, {"member", "Members", "person"}, {"mirror", "Mirrors", "mirror"},
	{"webhook", "Webhooks", "webhook"}, {"project", "Project", "settings"},
}

// row is an event as a list shows it.
type row struct {
	narrate.Sentence
	Seq        int64
	Time       time.Time
	Icon, Tone string
	// Link leads to what the event is about, and PersonLink to the actor's other events.
	Link, PersonLink          string
	Demand, DemandLink, Agent string
	Paths                     []pathLink
	MorePaths                 int
	// Flagged says that a commit's author is not the verified person.
	Flagged bool
}

type pathLink struct {
	gitshelf.PathChange
	Link string
}

func newRows(r *frame.Request, events []gitshelf.Event) (rows []row) {
	for _, event := range events {
		rows = append(rows, newRow(r, event))
	}
	return rows
}

func newRow(r *frame.Request, event gitshelf.Event) row {
	url, project := r.Site.URL, r.Project.Name
	shown := row{
		Sentence: narrate.Event(event), Seq: event.Seq, Time: event.Time, Link: linkOf(r, event), Demand: narrate.Demand(event),
		Flagged: slices.ContainsFunc(event.Commits, func(commit gitshelf.Commit) bool { return commit.Flagged }),
	}
	shown.Icon, shown.Tone = iconOf(event)
	shown.DemandLink = url.Demand(project, shown.Demand)
	if event.Sandbox != nil {
		// A sandbox can fail before its demand exists.
		shown.DemandLink = url.With(url.Timeline(project), "demand", shown.Demand)
	}
	if person := cmp.Or(event.Actor.Person.Email, event.Actor.Person.Name); person != "" {
		shown.PersonLink, shown.Agent = url.With(url.Timeline(project), "person", person), event.Actor.Agent
	}
	var changes []gitshelf.PathChange
	changes, shown.MorePaths = cut(event.Paths, pathsPerRow)
	for _, change := range changes {
		shown.Paths = append(shown.Paths, pathLink{change, url.With(url.Timeline(project), "path", change.Path)})
	}
	return shown
}

func iconOf(event gitshelf.Event) (icon, tone string) {
	switch {
	case event.Reverts != "":
		return "revert", "warn"
	case event.Type == gitshelf.EventAttentionResolved:
		return "done", "ok"
	case event.Attention != nil:
		return itemIcon(event.Attention.Kind), "warn"
	case event.Type == gitshelf.EventSandboxFailed, event.Type == gitshelf.EventSandboxLost:
		return "box", "bad"
	}
	name, _, _ := strings.Cut(string(event.Type), ".")
	if at := slices.IndexFunc(families, func(f family) bool { return f.Type == name }); at >= 0 {
		return families[at].Icon, ""
	}
	return "info", ""
}

func linkOf(r *frame.Request, event gitshelf.Event) string {
	url, project := r.Site.URL, r.Project.Name
	switch {
	case event.Attention != nil:
		return url.AttentionItem(project, event.Attention.ID)
	case event.Type == gitshelf.EventDemandClosed, event.Outcome != nil:
		return url.Demand(project, event.Demand)
	case event.Commit != "":
		return url.Commit(project, event.Commit)
	case event.Type != gitshelf.EventPush || narrate.IsZero(event.After):
		return ""
	case event.Pushed != "" || narrate.IsZero(event.Before):
		return url.Commit(project, event.After)
	}
	return url.With(url.Project(project, "compare"), "from", event.Before, "to", event.After)
}
