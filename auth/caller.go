// Package auth says who a caller is and what it may do.
//
// An [Authority] turns a secret into a [Caller], and [Authorize] is the one
// decision that every transport shares. A demand token is a JWT signed with
// Ed25519. Its signature proves which grant it is; the grant's row in the
// journal, read at every use, says whether it still holds.
package auth

import (
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// adminID stands for the admin token in events and as an owner.
const adminID = "admin"

// Caller is a verified credential. The zero Caller may do nothing.
type Caller struct {
	gitshelf.Identity
	// ProjectUID is the one project that a demand token opens.
	ProjectUID string
}

// Admin returns the caller that holds the admin token.
func Admin() Caller {
	return Caller{Identity: gitshelf.Identity{Actor: gitshelf.Actor{Token: adminID}, Access: gitshelf.AccessAdmin}}
}

// IsDemand reports whether the credential is a demand token.
func (c Caller) IsDemand() bool { return c.ProjectUID != "" }

func (c Caller) isAdmin() bool { return !c.IsDemand() && c.Access == gitshelf.AccessAdmin }

// Owner names who owns the refs and attention items that the caller makes:
// "demand:<id>" or "admin".
func (c Caller) Owner() string {
	if c.IsDemand() {
		return "demand:" + c.Actor.Demand
	}
	return c.Actor.Token
}

// MayWrite reports whether the caller may change a path of a shelf. Each of
// Paths is a file or a folder. Nil Paths allow all but other demands' folders.
func (c Caller) MayWrite(path string) bool {
	switch {
	case c.isAdmin():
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
