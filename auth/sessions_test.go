package auth

import (
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
)

func (s *server) startSession() string {
	secret, _, err := s.StartSession(s.t.Context(), Admin())
	check(s.t, err)
	return secret
}

func (s *server) issueLink(key string) string {
	secret, _, err := s.IssueLink(s.t.Context(), Admin(), key)
	check(s.t, err)
	return secret
}

func (s *server) expectSession(replica *Authority, secret string, live bool) {
	s.t.Helper()
	caller, err := replica.AuthenticateSession(s.t.Context(), secret)
	if !live {
		expectRefusal(s.t, err, gitshelf.ErrUnauthenticated, "session has ended", "sign in")
	} else if err != nil || !caller.Admin {
		s.t.Fatalf("got %+v, %v", caller, err)
	}
}

func (s *server) expectSpent(replica *Authority, link string) {
	s.t.Helper()
	_, err := replica.RedeemLink(s.t.Context(), link)
	expectRefusal(s.t, err, gitshelf.ErrUnauthenticated, "has been used, or has expired", "gitshelf cockpit")
}

func TestSession_holdsOnEveryReplicaUntilItEnds(t *testing.T) {
	s := newServer(t)
	other, kept, left := s.replica(), s.startSession(), s.startSession()
	s.expectSession(other, left, true)
	check(t, other.EndSession(t.Context(), left))
	s.expectSession(s.Authority, left, false)

	s.now = s.now.Add(12*time.Hour - time.Millisecond)
	s.expectSession(other, kept, true)
	s.now = s.now.Add(time.Millisecond)
	s.expectSession(other, kept, false)
}

func TestSession_endsWhenTheAdminTokenChanges(t *testing.T) {
	s := newServer(t)
	session, link := s.startSession(), s.issueLink("")
	s.cfg.AdminToken = "another-admin-secret"
	s.expectSession(s.replica(), session, false)
	s.expectSpent(s.replica(), link)
}

func TestSession_isNeitherLinkNorToken(t *testing.T) {
	s := newServer(t)
	session, link := s.startSession(), s.issueLink("")
	s.expectSession(s.Authority, link, false)
	s.expectSpent(s.Authority, session)
	s.expectSession(s.Authority, session, true)
	s.expectRefused(session, "", "")
	s.expectRefused(link, "", "")
}

func TestLink_worksOnceAndBriefly(t *testing.T) {
	s := newServer(t)
	used, late := s.issueLink("key"), s.issueLink("")
	caller, err := s.replica().RedeemLink(t.Context(), used)
	if err != nil || !caller.Admin {
		t.Fatalf("got %+v, %v", caller, err)
	}
	if s.issueLink("key") != used {
		t.Error("a repeated request got another link")
	}
	s.expectSpent(s.Authority, used)

	s.now = s.now.Add(10 * time.Minute)
	s.expectSpent(s.Authority, late)
	if s.issueLink("key") == used {
		t.Error("an old key revived its link")
	}
}
