// Package narrate tells events and attention items in words. All of it is plain
// text, for a page to escape.
package narrate

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
)

// Sentence is an actor, a deed, and what it was done to: "Ada" "pushed 2 commits
// to" "main". Rest follows that, and Detail is a line of its own.
type Sentence struct {
	Who, Did, What, Rest, Detail string
}

func (s Sentence) String() string {
	return strings.Join(strings.Fields(strings.Join([]string{s.Who, s.Did, s.What, s.Rest}, " ")), " ")
}

// Who names an actor as well as the credential allows.
func Who(actor gitshelf.Actor) string {
	switch name := cmp.Or(actor.Person.Name, actor.Person.Email, actor.Agent); {
	case name != "":
		return name
	case actor.Demand != "":
		return "An agent"
	case actor.Token == "admin":
		return "The admin"
	case actor.Token != "":
		return "A service"
	}
	return "The server"
}

// Demand is the demand that an event is about, or "".
func Demand(event gitshelf.Event) string {
	return cmp.Or(event.Demand, orZero(event.Grant).Demand, orZero(event.Attention).Demand, event.Actor.Demand)
}

// Count is "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Item says in a few words what an attention item is.
func Item(item gitshelf.AttentionItem) string {
	switch item.Kind {
	case gitshelf.AttentionConflict:
		if len(item.Paths) == 1 {
			return "Conflict in " + item.Paths[0]
		}
		return "Conflict in " + Count(len(item.Paths), "file")
	case gitshelf.AttentionProposal:
		if len(item.Paths) == 1 {
			return "Proposal for " + item.Paths[0]
		}
		return "Proposal for " + Count(len(item.Paths), "file")
	case gitshelf.AttentionNote:
		if item.Actor.Demand != "" {
			return "Note from an agent"
		}
		return "Note from " + lowerArticle(Who(item.Actor))
	case gitshelf.AttentionMirrorDiverged:
		return "Mirror " + item.Mirror + " has diverged"
	case gitshelf.AttentionMirrorFailed:
		return "Mirror " + item.Mirror + " is failing"
	case gitshelf.AttentionOrgRulesMissing:
		return "A gap in the organisation's rules"
	case gitshelf.AttentionOrgRulesMoved:
		return "A move of rules to make room for the organisation's"
	case gitshelf.AttentionOrgRulesPurged:
		return "A purged rule that other shelves still hold"
	case gitshelf.AttentionWritesLost:
		return "The database lost writes"
	case gitshelf.AttentionWorkLost:
		return "A sandbox may have lost work"
	case gitshelf.AttentionWorkUnclaimed:
		return "Work that nobody restored"
	case gitshelf.AttentionWebhookFailed:
		return "Webhook " + item.Webhook + " is failing"
	}
	return "An item of the kind " + string(item.Kind)
}

// itemInSentence is Item as the object of a verb.
func itemInSentence(item gitshelf.AttentionItem) string {
	switch {
	case item.Kind == gitshelf.AttentionConflict:
		return "a conflict" + strings.TrimPrefix(Item(item), "Conflict")
	case item.Kind == gitshelf.AttentionProposal:
		return "a proposal" + strings.TrimPrefix(Item(item), "Proposal")
	case item.Kind == gitshelf.AttentionNote:
		return "a note"
	case item.Kind == gitshelf.AttentionWritesLost:
		return "the writes that the database lost"
	case item.Kind == gitshelf.AttentionWorkLost:
		return "work that a sandbox may have lost"
	case item.Kind == gitshelf.AttentionWorkUnclaimed:
		return "work that nobody restored"
	case item.Mirror != "":
		return "a problem with the mirror " + item.Mirror
	case item.Webhook != "":
		return "a problem with the webhook " + item.Webhook
	}
	return lowerArticle(Item(item))
}

func lowerArticle(who string) string {
	if article, _, _ := strings.Cut(who, " "); article == "A" || article == "An" || article == "The" {
		return strings.ToLower(who[:1]) + who[1:]
	}
	return who
}

// FirstLine cuts a text to what a row can show.
func FirstLine(text string) string {
	const most = 200
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return clip.Bytes(line, most)
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
