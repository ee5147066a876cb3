package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// The causes that are not the remote's own answer.
const (
	// CauseSharedCredential is an organisation's credential that a mirror cannot use.
	CauseSharedCredential remote.Cause = "shared-credential"

	causeDiverged   remote.Cause = "diverged"
	causePurged     remote.Cause = "purged"
	causeMissingLFS remote.Cause = "lfs-missing"
	causeInternal   remote.Cause = "internal"
)

// maxAlerts bounds the items of a mirror whose refs stop by the hundred.
const maxAlerts = 20

func mayPass(f *journal.MirrorFailure) bool {
	return f.Cause == string(remote.Unreachable) || f.Cause == string(remote.Proxy) || f.Cause == string(causeInternal)
}

// IsDiverged reports whether a ref stopped for history that only the remote
// has: someone's work, or what a purge took.
func IsDiverged(ref journal.StoppedRef) bool {
	return ref.Cause == string(causeDiverged) || ref.Cause == string(causePurged)
}

// Status is what people see of a mirror.
func Status(project journal.Project, m journal.Mirror, now time.Time) gitshelf.MirrorStatus {
	p, advise := m.Progress, advisor{project, m.MirrorSettings}
	status := gitshelf.MirrorStatus{Mirror: m.Mirror, State: gitshelf.MirrorSynced, Commit: p.Commit, SyncedAt: p.SyncedAt, TriedSeq: p.Tried}
	if isDue(m) {
		status.State, status.LagSeconds = gitshelf.MirrorPending, max(now.Sub(m.DueSince).Seconds(), 0)
	}
	for _, ref := range p.Stopped {
		status.Stopped = append(status.Stopped, ref.StoppedRef)
	}
	switch {
	case p.Failure != nil:
		status.State, status.Cause = gitshelf.MirrorFailing, p.Failure.Cause
		status.LastError, status.Fix = p.Failure.Message, advise.onFailure(*p.Failure)
	case len(p.Stopped) > 0:
		shown := p.Stopped[max(slices.IndexFunc(p.Stopped, IsDiverged), 0)]
		status.State, status.Cause = gitshelf.MirrorFailing, shown.Cause
		if IsDiverged(shown) {
			status.State = gitshelf.MirrorDiverged
		}
		status.LastError, status.Fix = describe(shown), advise.onRef(shown)
	}
	return status
}

func describe(ref journal.StoppedRef) string {
	if IsDiverged(ref) {
		return fmt.Sprintf("%s has diverged: %s (it is at %.12s there)", ref.Ref, ref.Message, ref.Remote)
	}
	return fmt.Sprintf("%s is held back: %s", ref.Ref, ref.Message)
}

// Alert is a problem that a person must look at.
type Alert struct {
	// Key tells a mirror's alerts apart.
	Key  string
	Item gitshelf.AttentionItem
	// Told means that it was raised before, so that if it is not open, it was dismissed.
	Told bool
	// mark changes when the problem does, but not with the remote's wording.
	mark string
}

func (a advisor) alerts(p journal.MirrorProgress) (alerts []Alert) {
	add := func(key, detail string, kind gitshelf.AttentionKind, message, fix string) {
		alerts = append(alerts, Alert{Key: key, mark: key + " " + detail, Item: gitshelf.AttentionItem{
			Kind: kind, Mirror: a.mirror.Name, Message: fmt.Sprintf("mirror %s to %s: %s", a.mirror.Name, a.mirror.URL, message), Fix: fix,
		}})
	}
	if f := p.Failure; f != nil {
		add(f.Cause, f.Offer+" "+a.mirror.SecretID+a.mirror.Credential, gitshelf.AttentionMirrorFailed, f.Message, a.onFailure(*f))
	}
	for _, ref := range p.Stopped[:min(len(p.Stopped), maxAlerts)] {
		kind := gitshelf.AttentionMirrorFailed
		if IsDiverged(ref) {
			kind = gitshelf.AttentionMirrorDiverged
		}
		add(ref.Ref+" "+string(kind), fmt.Sprint(ref.Cause, ref.Remote, ref.Deleted), kind, describe(ref), a.onRef(ref))
	}
	if more := len(p.Stopped) - maxAlerts; more > 0 {
		add("more", fmt.Sprint(more), gitshelf.AttentionMirrorFailed, fmt.Sprintf("%d more refs are held back", more),
			"see them all:"+commands("gitshelf mirror list "+a.project.Name+" --json"))
	}
	return alerts
}
