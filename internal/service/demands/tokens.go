package demands

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	maxTokenPaths = 32
	// maxTokenPathBytes keeps a token within the header size that proxies allow.
	maxTokenPathBytes = 2048
)

// CreateToken grants a demand access to a project, and opens the demand if it is new.
func (s *Service) CreateToken(ctx context.Context, call access.Call, name string, request gitshelf.TokenRequest) (gitshelf.IssuedToken, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	asked := request.TTL.Truncate(time.Millisecond)
	if request, err = cleanTokenRequest(request, project.Kind); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	accounts, err := s.Authority.CheckPerson(ctx, request.Person)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkMayIssue(ctx, call, project); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	keyID, err := s.Authority.CurrentKeyID(ctx)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Action: auth.ManageDemands, Project: project, Key: write.KeyOf(call, "token "+project.UID, request),
		Decide: func(a *write.Attempt) error {
			expiresAt, err := call.Expiry(a.Now, asked, defaultTTL(request.Pod))
			if err == nil {
				err = s.checkBindable(ctx, call, project, request.Pod)
			}
			if err != nil {
				return err
			}
			grant := gitshelf.Token{
				ID: write.NewID(), Demand: request.Demand, Person: request.Person, Agent: request.Agent,
				Access: request.Access, Paths: request.Paths, Pod: request.Pod, CreatedAt: a.Now, ExpiresAt: expiresAt, IssuedBy: call.Actor,
			}
			a.Tokens = append(a.Tokens, journal.Token{Token: grant, ProjectUID: project.UID, KeyID: keyID, Accounts: accounts})
			a.Emit(gitshelf.Event{Type: gitshelf.EventTokenCreated, Grant: &grant})
			return s.joinDemand(ctx, a, request)
		},
	})
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	// Signing the stored row gives a repeated request the same secret.
	token, err := s.Journal.Token(ctx, events[0].Grant.ID)
	if err == nil {
		err = call.CheckOutlives(token.ExpiresAt)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret, err := s.Authority.Sign(ctx, token)
	return gitshelf.IssuedToken{ID: token.ID, Token: secret, ExpiresAt: token.ExpiresAt}, err
}

// CheckMintable refuses a demand or a person for whom [Service.CreateToken] would mint nothing.
func (s *Service) CheckMintable(ctx context.Context, project journal.Project, demand string, person gitshelf.Person) error {
	person, err := cleanPerson(person)
	if err := cmp.Or(input.CheckDemandID(demand), err); err != nil {
		return err
	}
	if _, err := s.Authority.CheckPerson(ctx, person); err != nil {
		return err
	}
	_, err = s.joinable(ctx, project, demand, s.Now())
	return err
}

func cleanTokenRequest(request gitshelf.TokenRequest, kind gitshelf.Kind) (_ gitshelf.TokenRequest, err error) {
	request.IdempotencyKey, request.Agent = "", strings.TrimSpace(request.Agent)
	request.TTL = cmp.Or(request.TTL, defaultTTL(request.Pod)).Truncate(time.Millisecond)
	if request.Access != gitshelf.AccessRead && request.Access != gitshelf.AccessWrite {
		return request, refusal.Invalid("%.50q is no access that a token can have", request.Access).Fix("give access as read or write")
	}
	if err := cmp.Or(input.CheckPod(request.Pod), checkTokenTTL(request.TTL, request.Pod)); err != nil {
		return request, err
	}
	request.Title = strings.TrimSpace(request.Title)
	request.Description = strings.TrimSpace(strings.ReplaceAll(request.Description, "\r\n", "\n"))
	if err := checkSubject(request.Title, request.Description); err != nil {
		return request, err
	}
	request.Person, err = cleanPerson(request.Person)
	return request, cmp.Or(input.CheckDemandID(request.Demand), err, input.CheckLabel("agent", request.Agent), checkTokenPaths(request.Paths, kind))
}

// Tokens lists a project's live tokens, or all of them.
func (s *Service) Tokens(ctx context.Context, call access.Call, name, demand string, all bool, page input.Page) ([]gitshelf.Token, string, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return nil, "", err
	}
	query := journal.TokenQuery{Demand: demand, After: page.After}
	if !all {
		query.LiveAt = s.Now()
	}
	return input.List(page, func(limit int) ([]journal.Token, error) {
		query.Limit = limit
		return s.Journal.Tokens(ctx, project.UID, query)
	}, func(row journal.Token) (gitshelf.Token, string) { return row.Token, row.ID })
}

// RevokeToken stops a token. Revoking it again changes nothing.
func (s *Service) RevokeToken(ctx context.Context, call access.Call, name, id string) error {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return err
	}
	_, err = s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageDemands, Project: project, Urgent: true, Decide: func(a *write.Attempt) error {
		token, err := s.findToken(ctx, project, id)
		if err == nil && token.RevokedAt.IsZero() {
			revokeGrant(a, token)
		}
		return err
	}})
	return err
}

func revokeGrant(a *write.Attempt, token journal.Token) {
	token.RevokedAt = a.Now
	a.Tokens = append(a.Tokens, token)
	a.Emit(gitshelf.Event{Type: gitshelf.EventTokenRevoked, Grant: &token.Token})
}

func (s *Service) findToken(ctx context.Context, project journal.Project, id string) (journal.Token, error) {
	token, err := s.Journal.Token(ctx, id)
	if errors.Is(err, journal.ErrNotFound) || err == nil && token.ProjectUID != project.UID {
		// The id is not repeated, as someone may have given the secret.
		return journal.Token{}, refusal.New(gitshelf.ErrNotFound, "%s has no token with that id", project.Name).
			Fix("give the token's id, not its secret; find it with: gitshelf token list %s", project.Name)
	}
	return token, err
}

// quietLapse is how long after its expiry a grant is renewed without an event.
// Later, the journal says who brought it back.
const quietLapse = time.Hour

// RenewToken extends a grant and returns a new secret for it. Earlier secrets
// keep their own expiry, and revoking the grant stops them all. The caller
// becomes the grant's issuer, which is how a service token is rotated.
func (s *Service) RenewToken(ctx context.Context, call access.Call, name, id string, ttl time.Duration) (gitshelf.IssuedToken, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	stored, err := s.findToken(ctx, project, id)
	if err == nil {
		err = checkTokenTTL(cmp.Or(ttl, defaultTTL(stored.Pod)), stored.Pod)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkMayIssue(ctx, call, project); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	stored.IssuedBy = call.Actor
	token := stored
	lapsed := s.Now().Sub(token.ExpiresAt) > quietLapse
	if token.ExpiresAt, err = call.Expiry(s.Now(), ttl.Truncate(time.Millisecond), defaultTTL(token.Pod)); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if token.KeyID, err = s.Authority.CurrentKeyID(ctx); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkStanding(ctx, token); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	switch {
	case lapsed:
		err = s.revive(ctx, call, project, token)
	case stored.ExpiresAt.After(token.ExpiresAt):
		// An earlier secret outlasts this one, so only the issuer changes.
		err = s.Journal.ExtendToken(ctx, stored)
	default:
		err = s.Journal.ExtendToken(ctx, token)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret, err := s.Authority.Sign(ctx, token)
	return gitshelf.IssuedToken{ID: token.ID, Token: secret, ExpiresAt: token.ExpiresAt}, err
}

// checkStanding refuses a grant that was withdrawn. That is a conflict, as a
// 401 would be taken to be about the caller's own token.
func (s *Service) checkStanding(ctx context.Context, token journal.Token) error {
	err := s.Authority.CheckGrant(ctx, token)
	if withdrawn, ok := errors.AsType[*gitshelf.Error](err); ok {
		return refusal.New(gitshelf.ErrConflict, "token %s cannot be renewed: %s", token.ID, withdrawn.Message).Fix("%s", withdrawn.Fix)
	}
	return err
}

func (s *Service) revive(ctx context.Context, call access.Call, project journal.Project, token journal.Token) error {
	_, err := s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageDemands, Project: project, Decide: func(a *write.Attempt) error {
		a.Tokens = append(a.Tokens, token)
		a.Emit(gitshelf.Event{Type: gitshelf.EventTokenRevived, Grant: &token.Token})
		return s.checkStanding(ctx, token)
	}})
	return err
}

// checkBindable lets a grant for no pod pass.
func (s *Service) checkBindable(ctx context.Context, call access.Call, project journal.Project, pod gitshelf.Pod) error {
	if pod.UID == "" {
		return nil
	}
	if err := s.Authority.CheckPod(ctx, call.Caller, project, pod); err != nil {
		return err
	}
	bound, err := s.Journal.PodToken(ctx, pod.UID)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil
	case err == nil && bound.RevokedAt.IsZero():
		return refusal.New(gitshelf.ErrConflict, "the pod %s/%s has a grant already", pod.Namespace, pod.Name).Fix("bind another pod, or revoke that grant first")
	}
	return err
}

func defaultTTL(pod gitshelf.Pod) time.Duration {
	if pod.UID != "" {
		return gitshelf.PodGrantTTL
	}
	return gitshelf.DefaultTokenTTL
}

func checkTokenTTL(ttl time.Duration, pod gitshelf.Pod) error {
	switch {
	case pod.UID != "" && (ttl < time.Second || ttl > gitshelf.PodGrantTTL):
		return refusal.Invalid("a pod's grant cannot last %s", ttl).Fix("give a ttl from 1s to 30d, or leave it out")
	case pod.UID == "" && (ttl < time.Second || ttl > gitshelf.MaxTokenTTL):
		return refusal.Invalid("a token cannot last %s", ttl).
			Fix("give a ttl from 1s to 24h; for longer work, renew the token and replace its file before it expires")
	}
	return nil
}

func checkTokenPaths(paths []string, kind gitshelf.Kind) error {
	switch {
	case paths == nil:
		return nil
	case len(paths) == 0:
		return refusal.Invalid("paths is empty, which could mean all or none").Fix("leave paths out for the default, or ask for read access")
	case kind != gitshelf.KindShelf:
		return refusal.Invalid("paths apply to shelves, and this project is %s", kind).Fix("leave paths out")
	case len(paths) > maxTokenPaths || len(strings.Join(paths, "")) > maxTokenPathBytes:
		return refusal.Invalid("a token takes %d paths and %d bytes of them at most", maxTokenPaths, maxTokenPathBytes).Fix("name the folders that hold them")
	}
	for _, path := range paths {
		if !input.IsPath(strings.TrimSuffix(path, "/")) || !utf8.ValidString(path) || strings.Contains(path, "*") || !policy.InLayout(path) {
			return refusal.Invalid("the path %.200q names no file or folder that a shelf can hold", path).
				Fix("give paths from the root without patterns, such as memory/ or demand/fix-login/")
		}
	}
	return nil
}

func cleanPerson(person gitshelf.Person) (gitshelf.Person, error) {
	if person == (gitshelf.Person{}) {
		return person, nil
	}
	person.Name, person.Email = strings.TrimSpace(person.Name), strings.TrimSpace(person.Email)
	for _, field := range [][2]string{{"person.name", person.Name}, {"person.email", person.Email}, {"person.id", person.ID}} {
		if err := input.CheckLabel(field[0], field[1]); err != nil {
			return person, err
		}
	}
	if person.Name == "" || !input.IsEmail(person.Email) {
		return person, refusal.Invalid("a person needs a name and an email address").
			Fix(`give both, such as {"name": "Your Name", "email": "you@example.com"}, or leave the person out`)
	}
	return person, nil
}
