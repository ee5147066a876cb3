package mirrors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

const (
	maxMirrors         = 20
	maxKnownHostsBytes = 64 << 10
	// firstTryPatience is how long a caller waits for the first push.
	firstTryPatience = 3 * time.Second
)

// mirrorPut is a request to add or change a mirror, as it is checked.
type mirrorPut struct {
	gitshelf.MirrorRequest
	project journal.Project
	// old is the zero value for a new mirror.
	old, next journal.Mirror
	secret    engine.Secret
	// overwrite are the remote values that Force gives up.
	overwrite []journal.Ref
	// failure is what the remote said to the probe, if it refused.
	failure *journal.MirrorFailure
}

// Put adds a mirror or changes it, and tries it at once. What is wrong with
// the request stores nothing; what is wrong with the remote is in the status.
func (s *Service) Put(ctx context.Context, call access.Call, projectName, name string, request gitshelf.MirrorRequest) (gitshelf.MirrorStatus, error) {
	project, err := s.Access.Open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	put := &mirrorPut{MirrorRequest: request, project: project}
	if err := s.settleMirror(ctx, put, strings.ToLower(name)); err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	if err := s.probeMirror(ctx, put); err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	seq, err := s.storeMirror(ctx, call, put)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	mirror, err := s.awaitTry(ctx, project, name, seq)
	if mirror.Progress.Tried < seq {
		// What an earlier try found may be just what this request mends.
		mirror.Progress.Failure, mirror.Progress.Stopped = put.failure, nil
	}
	return engine.Status(project, mirror, s.Now()), err
}

// Edit is Put for a form, which cannot ask for a key or show a token's user name.
// A new SSH URL gets a new deploy key, and a new token for the same remote keeps the name.
func (s *Service) Edit(ctx context.Context, call access.Call, projectName, name string, request gitshelf.MirrorRequest) (gitshelf.MirrorStatus, error) {
	project, err := s.Access.Open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	old, err := s.findMirror(ctx, project, name)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	switch address, err := repourl.Parse(request.URL); {
	case err != nil || old.SecretID == "" || request.Credential != "":
	case !respells(address, old.URL):
		request.GenerateKey = address.Scheme == repourl.SSH && request.Token == ""
	case request.Token != "" && request.Username == "":
		// A credential that the vault has lost is a reason to give a new one.
		target, err := s.Engine.Target(ctx, project.Name, old.MirrorSettings)
		if err != nil && !errors.As(err, new(*remote.Failure)) {
			return gitshelf.MirrorStatus{}, err
		}
		request.Username = target.Secret.Username
	}
	return s.Put(ctx, call, projectName, name, request)
}

// settleMirror works out the settings from the request and the stored ones.
func (s *Service) settleMirror(ctx context.Context, put *mirrorPut, name string) error {
	address, secret, err := engine.CheckRequest(put.MirrorRequest)
	if err = cmp.Or(input.CheckName("mirror", name), err, s.checkKnownHosts(put.KnownHosts)); err != nil {
		return err
	}
	if put.old, err = s.Journal.Mirror(ctx, put.project.UID, name); err != nil && !errors.Is(err, journal.ErrNotFound) {
		return err
	}
	put.next, put.secret = put.old, secret
	next := &put.next
	if !respells(address, next.URL) {
		next.ID, next.Overwrite, next.OverwriteSeq, next.Progress = write.NewID(), nil, 0, journal.MirrorProgress{}
	} else if secret.Guessed && next.SecretID+next.Credential != "" {
		// Some forges' clone URLs hold the user's name, which must not replace the token.
		put.secret = engine.Secret{}
	}
	next.Name, next.URL, next.KnownHosts = name, address.String(), cmp.Or(put.KnownHosts, next.KnownHosts)
	next.CreatedAt = cmp.Or(next.CreatedAt, s.Now())
	return put.settleCredential(address)
}

// respells reports whether address is the stored URL, but for .git, a trailing
// slash, or letter case where that does not count.
func respells(address repourl.URL, stored string) bool {
	trim := func(url string) string { return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git") }
	old, err := repourl.Parse(stored)
	return err == nil && old.Identity() == address.Identity() && old.User == address.User && strings.EqualFold(trim(stored), trim(address.String()))
}

func (put *mirrorPut) settleCredential(address repourl.URL) (err error) {
	next, shared := &put.next, strings.ToLower(put.Credential)
	switch {
	case shared != "":
		err = input.CheckName("credential", shared)
	case put.secret.Kind != "":
	case next.SecretID != "" && next.ID != put.old.ID:
		return refusal.New(gitshelf.ErrRefused, "the credential of the mirror %s was given for %s, and is sent nowhere else", next.Name, put.old.URL).
			Fix("give a credential with the new URL: token, sshKey, generateKey, githubApp or credential (gitshelf mirror add --help has the flags)")
	case next.SecretID != "" || next.Credential != "" || address.Scheme != repourl.SSH:
		return nil
	default:
		put.secret, err = engine.CheckSecret(gitshelf.MirrorSecret{GenerateKey: true})
	}
	next.Org = access.OrgOf(put.project.Name)
	next.Credential, next.Auth, next.PublicKey, next.SecretID = shared, put.secret.Kind, put.secret.PublicKey, ""
	return err
}

func (s *Service) checkKnownHosts(lines string) error {
	if lines == "" {
		return nil
	}
	err := s.Engine.Dialer.CheckKnownHosts(lines)
	if errors.Is(err, remote.ErrKnownHosts) || len(lines) > maxKnownHostsBytes {
		return refusal.Invalid("the known hosts are not up to 64 KiB in the format of known_hosts").
			Fix("give lines of HOST KIND KEY as ssh-keyscan prints them, or leave it out to be shown the key that the host offers")
	}
	return err
}

func (s *Service) storeMirror(ctx context.Context, call access.Call, put *mirrorPut) (seq int64, _ error) {
	secretID, err := s.Engine.Keep(ctx, put.secret)
	if err != nil {
		return 0, err
	}
	put.next.SecretID = cmp.Or(secretID, put.next.SecretID)
	events, err := s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: put.project, Decide: func(a *write.Attempt) error {
		return s.decideMirror(ctx, a, put)
	}})
	if err != nil {
		if !errors.Is(err, write.ErrUnknownOutcome) {
			s.Engine.Forget(ctx, secretID)
		}
		return 0, err
	}
	s.Engine.Restart(ctx, put.project.UID, put.next.Name)
	if put.old.SecretID != put.next.SecretID {
		s.Engine.Forget(ctx, put.old.SecretID)
	}
	return events[0].Seq, nil
}

func (s *Service) decideMirror(ctx context.Context, a *write.Attempt, put *mirrorPut) error {
	all, err := s.Journal.Mirrors(ctx, put.project.UID)
	if err != nil {
		return err
	}
	next, kind, current := put.next, gitshelf.EventMirrorAdded, journal.Mirror{}
	if at := slices.IndexFunc(all, func(m journal.Mirror) bool { return m.Name == next.Name }); at >= 0 {
		kind, current = gitshelf.EventMirrorUpdated, all[at]
	} else if len(all) >= maxMirrors {
		return refusal.New(gitshelf.ErrRefused, "a project has %d mirrors at most", maxMirrors).Fix("remove one: gitshelf mirror remove %s NAME", put.project.Name)
	}
	switch {
	case current.ID != put.old.ID || current.SecretID != put.old.SecretID:
		return refusal.New(gitshelf.ErrConflict, "someone else changed the mirror %s just now", next.Name).Fix("look at gitshelf mirror list %s, and try again", put.project.Name)
	case current.ID == next.ID:
		next.Overwrite, next.OverwriteSeq, next.Progress = current.Overwrite, current.OverwriteSeq, current.Progress
	}
	giveUp(&next, put.overwrite, a.NextSeq())
	a.Mirrors = append(a.Mirrors, next.MirrorSettings)
	a.Emit(gitshelf.Event{Type: kind, Mirror: &next.Mirror, Forced: len(put.overwrite) > 0})
	if current.ID == "" || current.ID == next.ID {
		return nil
	}
	return s.dropMirror(ctx, a, current.ID)
}

// awaitTry returns the mirror once a try has covered seq, or as it is if that takes long.
func (s *Service) awaitTry(ctx context.Context, project journal.Project, name string, seq int64) (journal.Mirror, error) {
	for deadline := time.Now().Add(firstTryPatience); ; time.Sleep(20 * time.Millisecond) {
		mirror, err := s.findMirror(ctx, project, name)
		if err != nil || mirror.Progress.Tried >= seq || time.Now().After(deadline) {
			return mirror, err
		}
	}
}

const probePatience = 10 * time.Second

// probeMirror asks the remote for its refs before anything is stored.
func (s *Service) probeMirror(ctx context.Context, put *mirrorPut) error {
	target, err := s.Engine.Target(ctx, put.project.Name, put.next.MirrorSettings)
	if put.secret.Kind != "" {
		target.Secret = put.secret.Value
	}
	if err == nil {
		probing, cancel := context.WithTimeoutCause(ctx, probePatience,
			&remote.Failure{Cause: remote.Unreachable, Message: "the remote did not answer within " + probePatience.String()})
		defer cancel()
		put.overwrite, err = s.Engine.Probe(probing, target)
	}
	if failure, ok := errors.AsType[*remote.Failure](err); ok {
		put.failure, err = engine.FailureOf(failure, s.Now()), put.refuse(failure)
	}
	if err != nil || !put.Force {
		put.overwrite = nil
		return err
	}
	return s.narrowOverwrite(ctx, put)
}

// refuse returns nil for a failure that can be mended without another request.
func (put *mirrorPut) refuse(failure *remote.Failure) error {
	refused := refusal.New(gitshelf.ErrRefused, "%s", failure.Message)
	switch failure.Cause {
	case remote.Address:
		return refused.Fix("%s", failure.Offer)
	case remote.HostKey:
		return refused.Fix("compare that fingerprint with the one that the host publishes. If they agree, add this (in the API, knownHosts):\n  --known-hosts %s", shell.Quote(failure.Offer))
	case engine.CauseSharedCredential:
		return refused.Fix("give the mirror a credential of its own, or have an admin of %s look at: gitshelf mirror credential list %[1]s", put.next.Org)
	}
	return nil
}

// narrowOverwrite leaves out the refs that only the remote has.
func (s *Service) narrowOverwrite(ctx context.Context, put *mirrorPut) error {
	snapshot, err := s.Copies.Acquire(ctx, put.project)
	if err != nil {
		return repo.Explain(err)
	}
	defer snapshot.Release()
	put.overwrite = slices.DeleteFunc(put.overwrite, func(ref journal.Ref) bool {
		own := snapshot.Refs().Get(ref.Name)
		return own.IsZero() || own == ref.ID
	})
	put.overwrite = append(put.overwrite, reportedValues(put.next, gitshelf.MirrorSync{Force: true})...)
	return nil
}
