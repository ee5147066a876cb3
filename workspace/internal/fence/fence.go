// Package fence decides which repositories a run may clone and push to, and
// with which credential. It knows secrets by name alone.
package fence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Entry is one item of git.credentials.
type Entry struct {
	// Match is as it was written, and Prefix what it means.
	Match  string
	Prefix repourl.Prefix
	// Clone and Push may each name a secret for each scheme.
	Clone, Push       plan.Credential
	Sign              plan.SigningKey
	Signer, Committer gitshelf.Person
	API               string
}

// Fence is the list of entries.
type Fence []Entry

// Match returns the longest entry that matches u, or nil.
func (f Fence) Match(u repourl.URL) (longest *Entry) {
	for i, entry := range f {
		if entry.Prefix.Matches(u) && (longest == nil || entry.Prefix.Longer(longest.Prefix)) {
			longest = &f[i]
		}
	}
	return longest
}

// Admit refuses a URL that a run's inputs may not name.
func (f Fence) Admit(u repourl.URL) error {
	entry := f.Match(u)
	switch {
	case u.Scheme == repourl.Local:
		return refusal.New(gitshelf.ErrForbidden, "a local path is never taken from an input").
			Fix("give the repository's https or ssh URL, or bind the slot to the path in the definition")
	case entry == nil:
		return refusal.New(gitshelf.ErrForbidden, "%s", f.unmatched(u)).
			Fix("add to git.credentials, with a token or sshKey if the repository is private:\n  - match: %q", u.Folder())
	case entry.downgraded(u):
		return refusal.New(gitshelf.ErrForbidden, "%s would send the credential of the entry %q unencrypted", u, entry.Match).
			Fix("start the entry's match with http:// to allow that, or use this URL:\n  %s", u.HTTPS())
	}
	return nil
}

// downgraded reports whether u is the plain twin of an https URL, with which
// whoever gives the inputs could put a token on the wire.
func (e *Entry) downgraded(u repourl.URL) bool {
	return u.IsExposed() && u.Port == "" && !strings.HasPrefix(e.Match, "http://") && e.CloneFor(u.Scheme) != plan.Credential{}
}

func (f Fence) unmatched(u repourl.URL) string {
	if len(f) == 0 {
		return fmt.Sprintf("%s matches no entry of git.credentials, which is empty", u)
	}
	matches := make([]string, len(f))
	for i, entry := range f {
		matches[i] = entry.Match
	}
	return fmt.Sprintf("%s matches no entry of git.credentials (%s)", u, strings.Join(matches, ", "))
}

// CloneFor returns the entry's clone credential for a scheme.
func (e *Entry) CloneFor(scheme repourl.Scheme) plan.Credential { return e.Clone.For(scheme) }

// PushFor returns what a push over the scheme spends.
func (e *Entry) PushFor(scheme repourl.Scheme) plan.Credential {
	return cmp.Or(e.Push, e.Clone).For(scheme)
}

// Planned returns the entries as a plan keeps them.
func (f Fence) Planned() (entries []plan.Entry) {
	for _, e := range f {
		entries = append(entries, plan.Entry{Match: e.Match, Clone: e.Clone, Push: cmp.Or(e.Push, e.Clone), API: e.API})
	}
	return entries
}

// Holds reports whether any entry clones, pushes or signs with the Secret.
func (f Fence) Holds(secret string) bool {
	for _, e := range f {
		switch secret {
		case e.Clone.SSHKey, e.Clone.BasicAuth, e.Clone.GitHubApp, e.Push.SSHKey, e.Push.BasicAuth, e.Push.GitHubApp, e.Sign.SSHKey, e.Sign.GPGKey:
			return true
		}
	}
	return false
}
