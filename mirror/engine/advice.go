package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// advisor words the fixes for one mirror.
type advisor struct {
	project journal.Project
	mirror  journal.MirrorSettings
}

// commands sets lines apart, to be pasted.
func commands(lines ...string) string { return "\n  " + strings.Join(lines, "\n  ") }

func (a advisor) sync() string { return "gitshelf mirror sync " + a.project.Name + " " + a.mirror.Name }

func (a advisor) force(ref journal.StoppedRef) string {
	return fmt.Sprintf("%s --force --ref %s --over %.12s", a.sync(), shell.Quote(ref.Ref), ref.Remote)
}

func (a advisor) add(url string, flags ...string) string {
	return strings.Join(append([]string{"gitshelf mirror add", a.project.Name, a.mirror.Name, shell.Quote(url)}, flags...), " ")
}

// credentialFlags give a mirror the same kind of credential again.
func (a advisor) credentialFlags() string {
	switch {
	case a.mirror.Credential != "":
		return "--credential " + a.mirror.Credential
	case a.mirror.Auth == gitshelf.CredentialGitHubApp:
		return "--github-app APP_ID --github-installation INSTALLATION_ID --github-key-file FILE"
	}
	return "--remote-token-file FILE"
}

func (a advisor) onFailure(f journal.MirrorFailure) string {
	if !f.RetryAt.IsZero() {
		return "wait: the remote asked for a pause until " + f.RetryAt.UTC().Format(time.RFC3339) + ", and the mirror tries again then"
	}
	switch remote.Cause(f.Cause) {
	case remote.Credential:
		return a.onCredential()
	case CauseSharedCredential:
		org, _, _ := strings.Cut(a.project.Name, "/")
		return fmt.Sprintf("have an admin of %s look at gitshelf mirror credential list %[1]s, or name another credential:", org) +
			commands(a.add(a.mirror.URL, "--credential NAME"))
	case remote.Moved:
		return "if you trust the new place with the credential, mirror to it:" + commands(a.add(cmp.Or(f.Offer, "NEW_URL"), a.credentialFlags()))
	case remote.HostKey:
		return "compare that fingerprint with the one that the host publishes, and if they agree:" +
			commands(a.add(a.mirror.URL, "--known-hosts", shell.Quote(f.Offer)))
	case remote.Address:
		return f.Offer
	case remote.Proxy:
		return "have the server's operator check --egress-proxy, and that the proxy allows CONNECT to the remote's port. " +
			"One that goes by host names needs --egress-proxy-resolves. The mirror keeps trying; to try now:" + commands(a.sync())
	case remote.Certificate:
		return "mend the remote's certificate, or have the server started with its authority in --ca-file"
	case remote.NotFound:
		return "check the URL, create the repository there, empty, and let the credential write to it; then:" + commands(a.sync())
	case causeInternal:
		return "the server's log has the cause. The mirror keeps trying; to try now:" + commands(a.sync())
	}
	return "check the URL and the remote. The mirror keeps trying; to try now:" + commands(a.sync())
}

func (a advisor) onCredential() string {
	switch m := a.mirror; {
	case m.Credential != "" && !strings.HasPrefix(m.URL, "https://"):
		return fmt.Sprintf("have an admin of %s give its key, which gitshelf mirror credential list %[1]s shows, write access to the repository; then:", m.Org) +
			commands(a.sync())
	case m.Credential != "":
		return fmt.Sprintf("let the credential %s write to the repository, or have an admin of %s replace it (a token, for example):", m.Credential, m.Org) +
			commands(fmt.Sprintf("gitshelf mirror credential set %s %s --remote-token-file FILE", m.Org, m.Credential))
	case m.Auth == gitshelf.CredentialSSHKey:
		return "add this deploy key to the repository, with write access: " + m.PublicKey + "\nand then:" + commands(a.sync())
	case m.Auth == gitshelf.CredentialGitHubApp:
		return "install the app on the repository with write access to contents, or give another:" + commands(a.add(m.URL, a.credentialFlags()))
	}
	return "give a token that may write to the repository, with --username if the forge minds the name:" + commands(a.add(a.mirror.URL, a.credentialFlags()))
}

func (a advisor) onRef(ref journal.StoppedRef) string {
	switch remote.Cause(ref.Cause) {
	case causeDiverged:
		return a.bringIn(ref) + "\nor overwrite the remote's, which loses that work:" + commands(a.force(ref))
	case causePurged:
		return "overwrite the remote's, after which its clones must move to the new history:" + commands(a.force(ref))
	case remote.Protected:
		return "let the mirror's credential pass the remote's protection, or lift it; then:" + commands(a.sync())
	case remote.Secret:
		return "if the secret is real, revoke it and erase the file from history, since a commit that deletes it does not help:" + commands(a.purge()) +
			"\nor, if it is not, open its unblock URL as the GitHub user whose token the mirror has, and within three hours:" + commands(a.sync())
	case remote.TooLarge:
		return "erase the file from history, since a commit that deletes it does not help, and then add it again with Git LFS:" + commands(a.purge())
	case remote.Workflow:
		return "on GitHub, give a classic token the scope workflow, or a fine-grained token or an app write access to Workflows " +
			"(an app's installation must accept that); then:" + commands(a.sync())
	case remote.LFS:
		return "turn Git LFS on for the repository there, or mend what it says; then:" + commands(a.sync())
	case causeMissingLFS:
		return "in a clone that has the file, upload it:" + commands("git lfs push --all origin", a.sync())
	}
	return "mend what the remote says; then:" + commands(a.sync())
}

func (a advisor) purge() string {
	return "gitshelf project purge " + a.project.Name + " --path PATH --rewrite-mirrors"
}

// bringIn makes the remote's value part of the project, after which the mirror
// can go on without destroying anything.
func (a advisor) bringIn(ref journal.StoppedRef) string {
	url, name, push := shell.Quote(a.mirror.URL), shell.Quote(ref.Ref), "git push"
	isShelf := a.project.Kind == gitshelf.KindShelf
	if isShelf {
		// The commits are by others, which a shelf takes only as an import.
		push += " --push-option=" + wire.ImportOption
	}
	if ref.Deleted || !isBranch(ref.Ref) {
		return "take the remote's, in an admin's clone of the project:" +
			commands("git fetch "+url+" "+name, push+" origin "+shell.Quote("+FETCH_HEAD:"+ref.Ref))
	}
	merge := commands("git fetch origin "+name, "git switch --detach FETCH_HEAD",
		"git pull --no-rebase --no-edit --allow-unrelated-histories "+url+" "+name, push+" origin "+shell.Quote("HEAD:"+ref.Ref), "git switch -")
	if branch := plumbing.ReferenceName(ref.Ref).Short(); isShelf && branch == a.project.DefaultBranch {
		return "bring the commits in:" + commands(fmt.Sprintf("gitshelf project import %s %s --branch %s", a.project.Name, url, branch)) +
			"\nor, if they conflict or do not fit the layout, merge and mend them in an admin's clone:" + merge
	}
	return "bring the commits in, in an admin's clone of the project:" + merge
}
