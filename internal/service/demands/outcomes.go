package demands

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// outcomesRead is how many of a demand's latest events of each type are looked through.
	outcomesRead = 1000
	// maxFieldBytes bounds a name or a URL, and maxTitleRunes is the most that a forge takes.
	maxFieldBytes, maxTitleRunes = 2048, 256
)

// ReportOutcome records what a sandbox's work came to. A demand's token may do so for that demand, as
// on a cluster nothing else is near when it happens. A branch or pull request that is as it
// was last reported makes no event, and the answer is the earlier one.
func (s *Service) ReportOutcome(ctx context.Context, call access.Call, name string, outcome gitshelf.Outcome) (event gitshelf.Event, _ error) {
	action := auth.ManageDemands
	if call.IsDemand() && strings.EqualFold(call.Actor.Demand, outcome.Demand) {
		action, outcome.Demand = auth.ReadProject, call.Actor.Demand
	}
	project, err := s.Access.Open(ctx, call, name, action)
	if err != nil {
		return event, err
	}
	kind, err := checkOutcome(outcome)
	if err != nil {
		return event, err
	}
	if outcome.PullRequest != nil {
		outcome.PullRequest = new(*outcome.PullRequest)
		outcome.PullRequest.Title = fitTitle(outcome.PullRequest.Title)
	}
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Action: action, Project: project, Key: write.KeyOf(call, "outcome "+project.UID, outcome),
		Decide: func(a *write.Attempt) (err error) {
			if event, err = s.sameAsLast(ctx, project, outcome, call.IsDemand()); err == nil && event.Seq == 0 {
				a.Emit(gitshelf.Event{Type: kind, Demand: outcome.Demand, Outcome: &outcome})
			}
			return err
		},
	})
	if err != nil {
		return gitshelf.Event{}, err
	}
	events = append(events, event)
	if err := s.Events.Withhold(ctx, call, project, events[:1]); err != nil {
		return gitshelf.Event{}, err
	}
	return events[0], nil
}

// isUnverified is true of a report by a demand's token, which its agent holds too.
func isUnverified(e gitshelf.Event) bool { return e.Actor.Demand != "" }

// sameAsLast returns the last event of the outcome's branch or pull request, by
// the same kind of reporter, if that says the same. Otherwise it returns a zero one.
func (s *Service) sameAsLast(ctx context.Context, project journal.Project, outcome gitshelf.Outcome, unverified bool) (none gitshelf.Event, _ error) {
	branch, pull := outcome.Branch, outcome.PullRequest
	kinds := []gitshelf.EventType{gitshelf.EventPullRequestOpened, gitshelf.EventPullRequestUpdated}
	switch {
	case branch != nil && branch.Before == branch.Commit:
		kinds = []gitshelf.EventType{gitshelf.EventBranchPublished}
	case pull == nil || outcome.Opened:
		return none, nil
	}
	earlier, err := s.outcomes(ctx, project, outcome.Demand, kinds...)
	for _, event := range earlier {
		switch last := event.Outcome; {
		case isUnverified(event) != unverified:
		case pull != nil && *last.PullRequest == *pull, branch != nil && isSameBranch(*last.Branch, *branch) && last.Branch.Commit == branch.Commit:
			return event, nil
		case pull != nil && last.PullRequest.URL == pull.URL, branch != nil && isSameBranch(*last.Branch, *branch):
			return none, nil
		}
	}
	return none, err
}

func isSameBranch(a, b gitshelf.PublishedBranch) bool { return a.URL == b.URL && a.Name == b.Name }

// outcomes returns a demand's latest events of these types, newest first.
func (s *Service) outcomes(ctx context.Context, project journal.Project, demand string, kinds ...gitshelf.EventType) (all []gitshelf.Event, _ error) {
	for _, kind := range kinds {
		events, _, err := s.Journal.Events(ctx, project.UID, journal.EventQuery{Type: kind, Demand: demand, Limit: outcomesRead, Latest: true})
		if err != nil {
			return nil, err
		}
		all = append(all, events...)
	}
	slices.SortFunc(all, func(a, b gitshelf.Event) int { return cmp.Compare(b.Seq, a.Seq) })
	return all, nil
}

// addOutcomes gives a view each branch and pull request as it was last reported. An unverified
// report never replaces another kind.
func (s *Service) addOutcomes(ctx context.Context, call access.Call, project journal.Project, view *gitshelf.DemandView) error {
	events, err := s.outcomes(ctx, project, view.ID, gitshelf.EventBranchPublished, gitshelf.EventPullRequestOpened, gitshelf.EventPullRequestUpdated)
	if err == nil {
		err = s.Events.Withhold(ctx, call, project, events)
	}
	if err != nil {
		return err
	}
	verified := slices.DeleteFunc(slices.Clone(events), isUnverified)
	for _, event := range slices.Concat(verified, events) {
		switch o := event.Outcome; {
		case o == nil:
			continue
		case o.Branch != nil && !slices.ContainsFunc(view.Branches, func(b gitshelf.PublishedBranch) bool { return isSameBranch(b, *o.Branch) }):
			view.Branches = append(view.Branches, *o.Branch)
		case o.PullRequest != nil && !slices.ContainsFunc(view.PullRequests, func(p gitshelf.PullRequest) bool { return p.URL == o.PullRequest.URL }):
			view.PullRequests = append(view.PullRequests, *o.PullRequest)
		default:
			continue
		}
		view.Unverified = view.Unverified || isUnverified(event)
	}
	return nil
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

func checkOutcome(o gitshelf.Outcome) (gitshelf.EventType, error) {
	if err := cmp.Or(input.CheckDemandID(o.Demand), input.CheckLabel("sandbox", o.Sandbox), checkFields(o.Sandbox)); err != nil {
		return "", err
	}
	switch branch, pull, status := o.Branch, o.PullRequest, o.ExitStatus; {
	case branch != nil && pull == nil && status == nil && !o.Opened:
		return gitshelf.EventBranchPublished, checkBranch(*branch)
	case branch == nil && pull != nil && status == nil && o.Opened:
		return gitshelf.EventPullRequestOpened, checkPullRequest(*pull)
	case branch == nil && pull != nil && status == nil:
		return gitshelf.EventPullRequestUpdated, checkPullRequest(*pull)
	case branch == nil && pull == nil && status != nil && !o.Opened:
		return gitshelf.EventCommandExited, nil
	}
	return "", refusal.Invalid("an outcome is one thing").Fix("give exactly one of branch, pullRequest and exitStatus, and opened only with pullRequest")
}

func checkBranch(b gitshelf.PublishedBranch) error {
	if u, err := repourl.Parse(b.URL); err != nil || u.Password() != "" {
		return refusal.Invalid("the branch's url is not that of a repository").Fix("give its https or ssh URL, without a password")
	}
	if !commitID.MatchString(b.Commit) || b.Before != "" && !commitID.MatchString(b.Before) {
		return refusal.Invalid("commit or before is no commit's id").Fix("give all 40 digits")
	}
	return checkFields(b.Slot, b.URL, b.Name)
}

func checkPullRequest(p gitshelf.PullRequest) error {
	// Pages link to it.
	if u, err := url.Parse(p.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return refusal.Invalid("the pull request's url is not that of a page").Fix("give its https URL, without a user")
	}
	if p.Number < 1 || !slices.Contains([]gitshelf.PullRequestState{gitshelf.PullRequestOpen, gitshelf.PullRequestMerged, gitshelf.PullRequestClosed}, p.State) {
		return refusal.Invalid("the pull request lacks its number or state").Fix("give number, and state as open, merged or closed")
	}
	return checkFields(p.Slot, p.URL, p.Branch, p.Base)
}

func checkFields(texts ...string) error {
	for _, text := range texts {
		if text == "" || len(text) > maxFieldBytes || strings.ContainsFunc(text, unicode.IsControl) {
			return refusal.Invalid("a name or URL in the outcome is empty, or not one short line").Fix("give each as one line of up to %d bytes", maxFieldBytes)
		}
	}
	return secretscan.Check("the outcome", strings.Join(texts, "\n"))
}

// fitTitle refuses none, since anyone on the forge may have written it.
func fitTitle(title string) string {
	title = strings.Join(strings.FieldsFunc(title, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) }), " ")
	if secretscan.Holds([]byte(title)) {
		return "(withheld: it holds a credential)"
	}
	return clip.Runes(title, maxTitleRunes)
}
