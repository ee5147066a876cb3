package narrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// deeds are the words before and after the thing that an event is about.
var deeds = map[gitshelf.EventType][2]string{
	gitshelf.EventProjectCreated:   {"created the project"},
	gitshelf.EventProjectUpdated:   {"changed the settings of"},
	gitshelf.EventProjectDeleted:   {"deleted the project"},
	gitshelf.EventProjectUndeleted: {"brought back the project"},
	gitshelf.EventProjectRestored:  {"restored the project from a backup"},
	gitshelf.EventProjectPurged:    {"purged", "from history"},

	gitshelf.EventLessonRecorded: {"recorded"},
	gitshelf.EventDemandClosed:   {"closed the demand"},
	gitshelf.EventWorkParked:     {"parked unpushed work as"},
	gitshelf.EventWorkUnparked:   {"took back the work parked as"},

	gitshelf.EventTokenCreated: {"granted a", "token"},
	gitshelf.EventTokenRevoked: {"revoked a", "token"},
	gitshelf.EventTokenRevived: {"renewed an expired", "token"},

	gitshelf.EventMemberAdded:   {"added", "as a member"},
	gitshelf.EventMemberChanged: {"changed the access of"},
	gitshelf.EventMemberRemoved: {"removed the member"},

	gitshelf.EventAttentionRaised:   {"raised"},
	gitshelf.EventAttentionOpened:   {"asked a person to look at"},
	gitshelf.EventAttentionResolved: {"resolved"},

	gitshelf.EventMirrorAdded:         {"added the mirror"},
	gitshelf.EventMirrorUpdated:       {"changed the mirror"},
	gitshelf.EventMirrorSyncRequested: {"asked the mirror", "to sync"},
	gitshelf.EventMirrorRemoved:       {"removed the mirror"},

	gitshelf.EventWebhookAdded:    {"added the webhook"},
	gitshelf.EventWebhookUpdated:  {"changed the webhook"},
	gitshelf.EventWebhookRotated:  {"gave the webhook", "a new secret"},
	gitshelf.EventWebhookReplayed: {"replayed events to the webhook"},
	gitshelf.EventWebhookRemoved:  {"removed the webhook"},

	gitshelf.EventOperationRequested: {"asked to"},
	gitshelf.EventOperationEnded:     {"carried out the request to"},

	gitshelf.EventSandboxReady:     {"started the sandbox"},
	gitshelf.EventSandboxFailed:    {"could not start the sandbox"},
	gitshelf.EventSandboxLost:      {"found that the sandbox", "was lost"},
	gitshelf.EventSandboxSuspended: {"suspended the sandbox"},
	gitshelf.EventSandboxDeleted:   {"deleted the sandbox"},

	gitshelf.EventBranchPublished:    {"published the branch"},
	gitshelf.EventPullRequestOpened:  {"opened the pull request"},
	gitshelf.EventPullRequestUpdated: {"noted a change of the pull request"},
	gitshelf.EventCommandExited:      {"finished the command of the sandbox"},
}

// Event tells any event, also one of a type that a later release wrote.
func Event(event gitshelf.Event) Sentence {
	deed, known := deeds[event.Type]
	s := Sentence{Did: deed[0], Rest: deed[1]}
	switch {
	case event.Type == gitshelf.EventPush:
		s = push(event)
	case !known:
		s.Did, s.What = "caused an event of the type", string(event.Type)
	default:
		s.about(event)
	}
	s.Who, s.Detail = Who(event.Actor), FirstLine(s.Detail)
	if slices.Contains(event.Withheld, "actor.person") {
		s.Who = "An admin"
	}
	return s
}

func (s *Sentence) about(event gitshelf.Event) {
	switch {
	case slices.Contains(event.Withheld, "member"):
		s.Did, s.Rest = "changed the project's members", ""
	case slices.Contains(event.Withheld, "webhook"):
		s.Did, s.Rest = "changed the project's webhooks", ""
	case slices.Contains(event.Withheld, "purge"):
		s.What = "files"
	case event.Purge != nil:
		s.What, s.Detail = Count(event.Purge.Versions, "file version"), strings.Join(event.Purge.Paths, ", ")
	case event.Restore != nil:
		if event.Restore.Rewound {
			s.Did = "found that its database had gone back in time"
		}
		s.Detail = "Writes after " + event.Restore.BackupTime.UTC().Format("2 Jan 2006, 15:04:05 UTC") + " are lost"
	case event.Project != nil:
		s.What = event.Project.Name
	case event.Grant != nil:
		s.What = string(event.Grant.Access)
		if holder := cmp.Or(event.Grant.Person.Name, event.Grant.Agent); holder != "" {
			s.Rest += " for " + holder
		}
	case event.Member != nil:
		s.What = cmp.Or(event.Member.Group, event.Member.Person.Name, event.Member.Account)
		if event.Member.Access != "" && event.Type != gitshelf.EventMemberRemoved {
			s.Detail = "Access: " + string(event.Member.Access)
		}
	case event.Attention != nil:
		s.What, s.Detail = itemInSentence(*event.Attention), event.Attention.Message
		switch item := event.Attention; {
		case item.Decision == gitshelf.DecisionWithdrawn:
			s.Did = "withdrew"
		case item.Decision != "":
			s.Did, s.Detail = string(item.Decision), item.Reason
		case item.Revision > 1:
			s.Did = "updated"
		case item.Dismissed:
			s.Did = "dismissed"
		case item.Kind == gitshelf.AttentionNote && event.Type == gitshelf.EventAttentionOpened:
			s.Did = "left"
		}
	case event.Mirror != nil:
		s.What, s.Detail = event.Mirror.Name, event.Mirror.URL
		if event.Forced {
			s.Rest = strings.TrimSpace(s.Rest + " with force")
		}
	case event.Webhook != nil:
		s.What = event.Webhook.Name
	case slices.Contains(event.Withheld, "operation"):
		s.Did, s.What = s.Did+" change", "a sandbox"
	case event.Operation != nil:
		if refused := event.Operation.Refusal; refused != nil {
			s.Did, s.Detail = "could not", refused.Detail
		}
		s.Did, s.What = s.Did+" "+string(event.Operation.Action)+" the sandbox", event.Operation.Sandbox
		if event.Operation.Force {
			s.Rest = "with force"
		}
	case event.Sandbox != nil:
		s.What, s.Detail = event.Sandbox.Name, cmp.Or(event.Sandbox.Unsaved, event.Sandbox.Reason)
	case event.Outcome != nil:
		s.What, s.Rest, s.Detail = outcome(*event.Outcome)
	case event.Type == gitshelf.EventLessonRecorded:
		s.What = "a lesson"
		if event.ResolvedBy != (gitshelf.Actor{}) {
			s.Rest = "whose conflict " + lowerArticle(Who(event.ResolvedBy)) + " resolved"
		}
	case event.Type == gitshelf.EventDemandClosed:
		s.What = event.Demand
	default:
		s.What = strings.TrimPrefix(event.Ref, wire.ParkedRefs)
	}
}

func push(event gitshelf.Event) Sentence {
	s := Sentence{Did: "pushed " + Count(len(event.Commits), "commit") + " to", What: event.Ref}
	tag, isTag := strings.CutPrefix(event.Ref, "refs/tags/")
	s.What = strings.TrimPrefix(tag, "refs/heads/")
	if len(event.Commits) > 0 {
		s.Detail = event.Commits[len(event.Commits)-1].Subject
	}
	switch {
	case IsZero(event.After):
		s.Did = "deleted"
	case event.Reverts != "":
		s.Did, s.Detail = "reverted the demand "+event.Reverts+" on", ""
	case event.Demand != "":
		// The commits are the demand's, and the actor only decided their conflict.
		s.Did = "settled a conflict on"
	case event.Forced:
		s.Did = "force-pushed"
	case isTag:
		s.Did = "pushed the tag"
	case len(event.Commits) == 0 && IsZero(event.Before):
		s.Did = "created"
	case len(event.Commits) == 0 || event.Truncated:
		s.Did = "pushed to"
	}
	return s
}

// IsZero reports whether an event's Before or After stands for no commit.
func IsZero(id string) bool { return strings.Trim(id, "0") == "" }

func outcome(o gitshelf.Outcome) (what, rest, detail string) {
	switch branch, pull := o.Branch, o.PullRequest; {
	case branch != nil:
		return branch.Name, fmt.Sprintf("at %.12s", branch.Commit), branch.URL
	case pull != nil && o.Opened:
		return fmt.Sprint("#", pull.Number), "", pull.Title
	case pull != nil:
		return fmt.Sprint("#", pull.Number), "(" + pull.Status() + ")", pull.Title
	}
	return o.Sandbox, fmt.Sprint("with status ", orZero(o.ExitStatus)), ""
}
