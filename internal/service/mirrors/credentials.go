package mirrors

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// Credentials lists an organisation's shared credentials by name.
func (s *Service) Credentials(ctx context.Context, call access.Call, org string) (credentials []gitshelf.Credential, _ error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return nil, err
	}
	rows, err := s.Journal.SharedCredentials(ctx, scope.Key.Org)
	for _, row := range rows {
		credentials = append(credentials, row.Credential)
	}
	return credentials, err
}

// SetCredential adds a shared credential, or rotates it for all its mirrors.
func (s *Service) SetCredential(ctx context.Context, call access.Call, org, name string, request gitshelf.CredentialRequest) (gitshelf.Credential, error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return gitshelf.Credential{}, err
	}
	next, err := s.newCredential(ctx, scope.Key.Org, strings.ToLower(name), request)
	if err != nil {
		return gitshelf.Credential{}, err
	}
	var old journal.SharedCredential
	event, err := s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) (err error) {
		if old, err = s.Journal.SharedCredential(ctx, next.Org, next.Name); err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
		row := next
		row.Match, row.UpdatedAt = cmp.Or(row.Match, old.Match), c.Event.Time
		if row.Match == "" {
			return errNoMatch
		}
		c.Credentials, c.Event.Type, c.Event.Credential = []journal.SharedCredential{row}, gitshelf.EventCredentialSet, &row.Credential
		return nil
	}})
	if err != nil {
		// After any other error the change may be stored.
		if _, refused := refusal.Public(err); refused {
			s.Engine.Forget(ctx, next.SecretID)
		}
		return gitshelf.Credential{}, err
	}
	users, err := s.Journal.MirrorsUsing(ctx, next.Org, next.Name)
	for _, mirror := range users {
		s.Engine.Restart(ctx, mirror.ProjectUID, mirror.Name)
	}
	s.Engine.Forget(ctx, old.SecretID)
	return *event.Credential, err
}

var errNoMatch = refusal.Invalid("a shared credential must be bound to one host, or any project's admin could have it sent to theirs").
	Fix("give match (--match) as the host and folders that it is for, such as github.com/acme/")

// newCredential checks a request, and puts its secret in the vault.
func (s *Service) newCredential(ctx context.Context, org, name string, request gitshelf.CredentialRequest) (row journal.SharedCredential, _ error) {
	secret, err := engine.CheckSecret(request.MirrorSecret)
	if err = cmp.Or(input.CheckName("credential", name), err); err != nil {
		return row, err
	}
	if secret.Kind == "" {
		return row, refusal.Invalid("the credential has no secret").
			Fix("give token, sshKey, generateKey or githubApp, even to change only match (gitshelf mirror credential set --help has the flags)")
	}
	var match repourl.Prefix
	if request.Match != "" {
		if match, err = repourl.ParsePrefix(request.Match); err != nil || match == repourl.Any || strings.HasPrefix(string(match), "/") {
			return row, errNoMatch
		}
	}
	row.Credential = gitshelf.Credential{Org: org, Name: name, Kind: secret.Kind, Match: string(match), PublicKey: secret.PublicKey}
	row.SecretID, err = s.Engine.Keep(ctx, secret)
	return row, err
}

// RemoveCredential forgets a shared credential that no mirror uses.
func (s *Service) RemoveCredential(ctx context.Context, call access.Call, org, name string) error {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	org, name = scope.Key.Org, strings.ToLower(name)
	if err = cmp.Or(err, input.CheckName("credential", name)); err != nil {
		return err
	}
	var old journal.SharedCredential
	_, err = s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) (err error) {
		if old, err = s.Journal.SharedCredential(ctx, org, name); errors.Is(err, journal.ErrNotFound) {
			return refusal.New(gitshelf.ErrNotFound, "%s has no credential named %s", org, name).Fix("see its credentials: gitshelf mirror credential list %s", org)
		}
		if err != nil {
			return err
		}
		c.Credentials = []journal.SharedCredential{{Credential: old.Credential}}
		c.Event.Type, c.Event.Credential = gitshelf.EventCredentialRemoved, &old.Credential
		return s.checkUnused(ctx, org, name)
	}})
	if err == nil {
		s.Engine.Forget(ctx, old.SecretID)
	}
	return err
}

func (s *Service) checkUnused(ctx context.Context, org, name string) error {
	users, err := s.Journal.MirrorsUsing(ctx, org, name)
	if err != nil {
		return err
	}
	var removals strings.Builder
	for _, mirror := range users {
		project, err := s.Journal.Project(ctx, mirror.ProjectUID)
		if err != nil {
			return err
		}
		if strings.HasPrefix(project.Name, org+"/") {
			removals.WriteString("\n  gitshelf mirror remove " + project.Name + " " + mirror.Name)
		}
	}
	if removals.Len() == 0 {
		return nil
	}
	return refusal.New(gitshelf.ErrConflict, "the credential %s is in use", name).Fix("give its mirrors another with gitshelf mirror add, or remove them:%s", removals.String())
}
