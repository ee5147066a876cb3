// Package auth says who a caller is and what it may do.
//
// An [Authority] turns a secret into a [Caller], and [Authorize] is the one
// decision that every transport shares. A demand token is a JWT signed with
// Ed25519. Its signature proves which grant it is; the grant's row in the
// journal, read at every use, says whether it still holds. Personal and service
// tokens are found by their hash, SSH keys by their fingerprint, and the JWTs
// of an identity provider by issuer and subject. A trusted cluster's token
// names a pod, or the operator. Nothing that can be withdrawn is cached, so a
// removal holds from the next request on.
//
// It is not an API, and may change in any release.
package auth

import (
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// adminID stands for the admin token in events and as an owner.
const adminID = "admin"

// Caller is a verified credential. The zero Caller may do nothing.
type Caller struct {
	gitshelf.Identity
	// ProjectUID is the one project that a demand token opens.
	ProjectUID string
	// ProjectRow is that project as it was when the token was checked.
	ProjectRow journal.Project
	// Lapse is nil unless the caller came through [Authority.AuthenticateSaver] with a token that has ended.
	Lapse *Lapse

	credential credential
	// emailDenied is what the caller's JWT said.
	emailDenied bool
	delegation  *delegation
	// namespace is the one for which the operator asks.
	namespace string
	// memberships are those that Permit read for one decision.
	memberships []journal.Member
}

// credential is how a person or a service proved who it is.
type credential int

const (
	storedToken credential = iota + 1
	oidcJWT
	sshKey
	clusterNamespace
)

// Admin returns the caller that holds the admin token.
func Admin() Caller {
	return Caller{Identity: gitshelf.Identity{Actor: gitshelf.Actor{Token: adminID}, Access: gitshelf.AccessAdmin, Admin: true}}
}

// IsDemand reports whether the credential is a demand token.
func (c Caller) IsDemand() bool { return c.ProjectUID != "" }

// IsDelegated reports whether the credential came from [Authority.DelegateLFS].
func (c Caller) IsDelegated() bool { return c.delegation != nil }

func (c Caller) isAdmin() bool   { return !c.IsDemand() && c.Admin }
func (c Caller) isPerson() bool  { return c.Account != "" }
func (c Caller) isService() bool { return c.Org != "" }

// MintsUntil is the latest expiry of a token that the caller mints, so that a
// stolen token cannot renew itself. It is zero, for no bound, for the admin
// token and for the identity provider's JWTs, which last only minutes.
func (c Caller) MintsUntil() time.Time {
	if c.credential == oidcJWT {
		return time.Time{}
	}
	return c.ExpiresAt
}

// Principals are the names under which a person may be a member.
func (c Caller) Principals() []journal.Principal {
	principals := []journal.Principal{{Account: c.Account}}
	for _, group := range c.Groups {
		principals = append(principals, journal.Principal{Group: group})
	}
	return principals
}

// Owner names who owns the refs and attention items that the caller makes:
// "demand:<id>", "person:<id>", "service:<org>" or "admin".
func (c Caller) Owner() string {
	switch {
	case c.IsDemand():
		return DemandOwner(c.Actor.Demand)
	case c.isPerson():
		return "person:" + c.Account
	case c.isService():
		return "service:" + c.Org
	}
	return c.Actor.Token
}

// DemandOwner is the Owner of each token of a demand.
func DemandOwner(demand string) string { return "demand:" + demand }

// MayWrite reports whether a caller who may write to a shelf may change one
// path of it. Only demand tokens are bounded: each of Paths is a file or a
// folder, and nil Paths allow all but other demands' folders.
func (c Caller) MayWrite(path string) bool {
	switch {
	case c.isAdmin(), c.isPerson(), c.isService():
		return true
	case c.Access != gitshelf.AccessWrite:
		return false
	case c.Paths == nil:
		return !c.inOtherDemand(path)
	}
	return slices.ContainsFunc(c.Paths, func(granted string) bool { return covers(granted, path) })
}

func (c Caller) inOtherDemand(path string) bool {
	rest, underDemands := strings.CutPrefix(path, "demand/")
	id, _, inFolder := strings.Cut(rest, "/")
	return underDemands && inFolder && id != c.Actor.Demand
}

func covers(granted, path string) bool {
	return path == granted || strings.HasPrefix(path, strings.TrimSuffix(granted, "/")+"/")
}
