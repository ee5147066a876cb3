package events

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Whoever may read a project gets every one of its events, since their numbers
// have no gaps. This file leaves out of each what the reader could not get from
// a route.

// withheldPerson names the actor's person in an event's Withheld.
const withheldPerson = "actor.person"

// actorNeeds is what a reader must be allowed to do to see which person caused
// an event, by the part of its type before the dot. Only admins cause most of
// them, so the name would tell who the admins are.
var actorNeeds = map[string]auth.Action{
	"push":      auth.ReadProject,
	"lesson":    auth.ReadProject,
	"work":      auth.ReadProject,
	"token":     auth.ManageDemands,
	"demand":    auth.ManageDemands,
	"sandbox":   auth.ManageDemands,
	"operation": auth.ManageDemands,
	"attention": auth.ManageProject,
	"member":    auth.ManageProject,
	"mirror":    auth.ManageProject,
	"project":   auth.ManageProject,
	"webhook":   auth.ManageProject,

	"branch":       auth.ManageDemands,
	"pull-request": auth.ManageDemands,
	"command":      auth.ManageDemands,
}

// eventReader is a caller who may read a project, with what else it may do there.
type eventReader struct {
	auth.Caller
	allowed []auth.Action
}

func (s *Service) eventReader(ctx context.Context, call access.Call, project journal.Project) (eventReader, error) {
	reader := eventReader{Caller: call.Caller, allowed: []auth.Action{auth.ReadProject}}
	for _, action := range []auth.Action{auth.ManageDemands, auth.ManageProject} {
		err := s.Access.Permit(ctx, call, action, auth.Target{Name: project.Name, UID: project.UID})
		if errors.Is(err, gitshelf.ErrForbidden) {
			break
		}
		if err != nil {
			return eventReader{}, err
		}
		reader.allowed = append(reader.allowed, action)
	}
	return reader, nil
}

// Withhold changes events to what the caller may see of them. Call it after
// reading them, so that nothing written after a demotion gets out.
func (s *Service) Withhold(ctx context.Context, call access.Call, project journal.Project, events []gitshelf.Event) error {
	if len(events) == 0 {
		return nil
	}
	reader, err := s.eventReader(ctx, call, project)
	if err != nil {
		return err
	}
	for i, event := range events {
		events[i] = reader.view(event)
	}
	return nil
}

func (r eventReader) may(action auth.Action) bool { return slices.Contains(r.allowed, action) }

// view returns an event without the fields that the reader may not see.
func (r eventReader) view(event gitshelf.Event) gitshelf.Event {
	if r.may(auth.ManageProject) {
		return event
	}
	if !r.seesPerson(event) {
		event.Actor.Person = gitshelf.Person{}
		event.Withheld = append(event.Withheld, withheldPerson)
	}
	if event.Grant != nil && !r.may(auth.ManageDemands) {
		// Every reader may list the demands.
		event.Demand = event.Grant.Demand
		omit(&event, "grant", &event.Grant)
	}
	if !r.may(auth.ManageDemands) {
		omit(&event, "operation", &event.Operation)
	}
	// People see a project's sandboxes in the cockpit, which takes no demand token.
	if r.IsDemand() && !strings.EqualFold(event.Demand, r.Actor.Demand) {
		omit(&event, "sandbox", &event.Sandbox)
		omit(&event, "outcome", &event.Outcome)
	}
	omit(&event, "member", &event.Member)
	omit(&event, "purge", &event.Purge)
	omit(&event, "webhook", &event.Webhook)
	return event
}

func omit[Field any](event *gitshelf.Event, name string, field **Field) {
	if *field != nil {
		*field = nil
		event.Withheld = append(event.Withheld, name)
	}
}

func (r eventReader) seesPerson(event gitshelf.Event) bool {
	actor := event.Actor
	switch item := event.Attention; {
	case actor.Person == gitshelf.Person{}:
		return true
	case actor.Demand != "":
		// A demand's work is credited to its person in public.
		return true
	case r.Account != "" && actor.Person.ID == r.Account:
		return true
	case item != nil && (item.Actor == actor || item.ResolvedBy == actor):
		return true
	}
	family, _, _ := strings.Cut(string(event.Type), ".")
	return r.may(actorNeeds[family])
}

// findVisibleEvents is the journal's FindEvents without the events that match
// only by a withheld field. Otherwise a filter would confirm a guess at it.
func (s *Service) findVisibleEvents(
	ctx context.Context, call access.Call, project journal.Project, search journal.EventSearch,
) (journal.EventMatches, error) {
	found, err := s.Journal.FindEvents(ctx, project.UID, search)
	if err != nil || search.Person == "" && search.Path == "" {
		return found, err
	}
	reader, err := s.eventReader(ctx, call, project)
	if err != nil {
		return journal.EventMatches{}, err
	}
	if reader.may(auth.ManageProject) {
		return found, nil
	}
	doubtful, err := s.withoutPushes(ctx, project, search, found)
	if err != nil {
		return journal.EventMatches{}, err
	}
	hidden := map[int64]bool{}
	for len(doubtful) > 0 {
		events, err := s.Journal.EventsAt(ctx, project.UID, doubtful)
		if err != nil {
			return journal.EventMatches{}, err
		}
		if len(events) == 0 {
			break
		}
		for _, event := range events {
			hidden[event.Seq] = !stillMatches(reader.view(event), search.EventFilter)
		}
		doubtful = doubtful[len(events):]
	}
	found.Marks = slices.DeleteFunc(found.Marks, func(mark journal.EventMark) bool { return hidden[mark.Seq] })
	return found, nil
}

// withoutPushes returns the numbers of the matches that are no pushes. Pushes
// are the most and the largest events, and nothing of them is withheld.
func (s *Service) withoutPushes(
	ctx context.Context, project journal.Project, search journal.EventSearch, found journal.EventMatches,
) ([]int64, error) {
	search.Type = string(gitshelf.EventPush)
	pushes, err := s.Journal.FindEvents(ctx, project.UID, search)
	if err != nil {
		return nil, err
	}
	isPush := map[int64]bool{}
	for _, mark := range pushes.Marks {
		isPush[mark.Seq] = true
	}
	var others []int64
	for _, mark := range found.Marks {
		if !isPush[mark.Seq] {
			others = append(others, mark.Seq)
		}
	}
	return others, nil
}

// stillMatches reports whether an event that matched a filter does so without its withheld fields.
func stillMatches(event gitshelf.Event, filter journal.EventFilter) bool {
	if filter.Path != "" && slices.Contains(event.Withheld, "purge") {
		return false
	}
	named := func(person gitshelf.Person) bool {
		return strings.EqualFold(person.Name, filter.Person) || strings.EqualFold(person.Email, filter.Person)
	}
	return filter.Person == "" || named(event.Actor.Person) || event.Grant != nil && named(event.Grant.Person)
}
