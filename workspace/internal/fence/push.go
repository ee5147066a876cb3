package fence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Wish is a push that a definition asks for.
type Wish struct {
	Slot         string
	URL          repourl.URL
	Sign, Squash bool
}

var standIn = gitshelf.Person{Name: "Your Bot", Email: "bot@example.com"}

// Push is the one rule that admits a push. It mends each fault on a copy of the
// list and goes on, so a refusal gives the first fault and all the steps that
// get the push accepted.
func (f Fence) Push(wish Wish, getenv func(string) string) (plan.Push, error) {
	if wish.URL.Scheme == repourl.Local {
		return plan.Push{}, refusal.New(gitshelf.ErrRefused, "a push cannot go to the local path %s", wish.URL).
			Fix("bind the slot to its forge's https or ssh URL, or publish nothing; in the workspace's pushes, set:\n  %s: false", wish.Slot)
	}
	t := trial{Wish: wish, fence: slices.Clone(f)}
	t.encrypt()
	// A new spelling has another identity, and so another entry, when the
	// URL's port is the new scheme's default.
	for range 2 {
		t.match()
		t.credential()
	}
	t.commits()
	push := t.push()
	if token := push.Credential.Token; token != "" && strings.TrimSpace(getenv(token)) == "" {
		t.fault("the variable %s is not set, and a push to %s needs its token", token, t.URL)
		t.step("put the forge's token in the environment", "export %s=TOKEN", token)
	}
	if t.first == "" {
		return push, nil
	}
	t.keepCloning()
	return plan.Push{}, refusal.New(gitshelf.ErrRefused, "%s", t.first).Fix("%s", strings.Join(t.steps, "\nthen "))
}

// trial is a push as it would be after the steps so far.
type trial struct {
	Wish
	fence Fence
	entry *Entry
	first string
	steps []string
}

func (t *trial) fault(format string, args ...any) {
	t.first = cmp.Or(t.first, fmt.Sprintf(format, args...))
}

func (t *trial) step(what, line string, args ...any) {
	t.steps = append(t.steps, what+":\n  "+fmt.Sprintf(line, args...))
}

func (t *trial) set(line string, args ...any) {
	t.step(fmt.Sprintf("in the entry %q of git.credentials, set", t.entry.Match), line, args...)
}

func (t *trial) respell(scheme repourl.Scheme) {
	spelled := t.URL.HTTPS()
	if scheme == repourl.SSH {
		spelled = t.URL.SSH()
	}
	t.step("use this URL", "%s", spelled)
	if u, err := repourl.Parse(spelled); err == nil {
		t.URL = u
	}
}

func (t *trial) encrypt() {
	if t.URL.Scheme != repourl.HTTP && t.URL.Scheme != repourl.Git {
		return
	}
	t.fault("a push cannot go to %s, since %s:// is not encrypted", t.URL, t.URL.Scheme)
	if entry := t.fence.Match(t.URL); entry != nil && !entry.pushes(repourl.HTTPS) && entry.pushes(repourl.SSH) {
		t.respell(repourl.SSH)
	} else {
		t.respell(repourl.HTTPS)
	}
}

func (e *Entry) pushes(scheme repourl.Scheme) bool { return e.PushFor(scheme) != plan.Credential{} }

func (t *trial) match() {
	t.entry = t.fence.Match(t.URL)
	if t.entry != nil {
		return
	}
	t.fault("%s", t.fence.unmatched(t.URL))
	clone, field := t.propose("")
	t.fence = append(t.fence, Entry{Match: t.URL.Folder(), Prefix: repourl.Prefix(t.URL.Identity()), Clone: clone})
	t.entry = &t.fence[len(t.fence)-1]
	t.step("add to git.credentials", "- match: %q\n    %s", t.entry.Match, field)
}

func (t *trial) credential() {
	if t.entry.pushes(t.URL.Scheme) {
		return
	}
	t.fault("the entry %q has no credential that pushes over %s, as %s needs", t.entry.Match, t.URL.Scheme, t.URL)
	switch {
	case t.entry.Push.SSHKey != "":
		t.respell(repourl.SSH)
	case t.entry.Push != plan.Credential{}:
		t.respell(repourl.HTTPS)
	case t.entry.Clone != plan.Credential{}:
		clone, field := t.propose("")
		t.entry.Clone = clone
		t.set("%s", field)
	default:
		push, field := t.propose("push-")
		t.entry.Push = push
		t.set("push: {%s}", field)
	}
}

func (t *trial) commits() {
	switch {
	case t.entry.Sign != plan.SigningKey{}:
	case t.Sign:
		t.fault("the push is to be signed, and the entry %q has no signing key", t.entry.Match)
		signer := cmp.Or(t.entry.Committer, standIn)
		t.set("sign: {sshKey: %s, name: %q, email: %q}", t.secretName("signing"), signer.Name, signer.Email)
	case t.Squash && t.entry.Committer == gitshelf.Person{}:
		t.fault("the push is to be squashed, and the entry %q names no committer", t.entry.Match)
		t.set("committer: {name: %q, email: %q}", standIn.Name, standIn.Email)
	}
}

// keepCloning adds a step where the others would leave an ssh URL that could be
// pushed to and never cloned.
func (t *trial) keepCloning() {
	if t.URL.Scheme == repourl.SSH && t.entry.Clone.SSHKey == "" {
		t.set("sshKey: %q", t.entry.Push.SSHKey)
	}
}

func (t *trial) push() plan.Push {
	push := plan.Push{Credential: t.entry.PushFor(t.URL.Scheme), Squash: t.Squash}
	switch {
	case t.Sign:
		push.Sign, push.Committer = t.entry.Sign, t.entry.Signer
	case t.Squash:
		push.Committer = cmp.Or(t.entry.Committer, t.entry.Signer)
	}
	return push
}

// propose names a credential after the URL's folder, so that it is not one
// that the user keeps for another forge.
func (t *trial) propose(role string) (credential plan.Credential, field string) {
	if t.URL.Scheme == repourl.SSH {
		name := t.secretName(role + "key")
		return plan.Credential{SSHKey: name}, "sshKey: " + name
	}
	name := strings.ToUpper(strings.ReplaceAll(t.slug()+"-"+role+"token", "-", "_"))
	return plan.Credential{Token: name}, "token: " + name
}

func (t *trial) secretName(role string) string {
	name := t.slug() + "-" + role
	for t.fence.Holds(name) {
		name += "2"
	}
	return name
}

var punctuation = regexp.MustCompile(`[^a-z0-9]+`)

func (t *trial) slug() string {
	slug := strings.Trim(fmt.Sprintf("%.40s", punctuation.ReplaceAllString(strings.ToLower(t.URL.Folder()), "-")), "-")
	if slug == "" || slug[0] <= '9' {
		return "git" + slug
	}
	return slug
}
