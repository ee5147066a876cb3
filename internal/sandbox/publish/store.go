package publish

import (
	"cmp"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
)

// storesAt spells the repository's own LFS server as "", however the commit does.
func (p *push) storesAt(commit string) (lfsstore.Stores, error) {
	stores, err := lfsstore.Read(p.git, commit)
	for _, address := range []*string{&stores.Download, &stores.Upload} {
		if lfsstore.IsOwn(p.remote.URL, *address) {
			*address = ""
		}
	}
	return stores, err
}

// uploadAddress returns the store that the base names now. The branch's own file
// is never followed, even once it is published, as the agent may have written it.
// But a clone of the branch does follow it, so the two have to agree when the push
// adds objects, or when it would change the base's file itself.
func (p *push) uploadAddress(up upstream, tip string, addsObjects bool) (string, error) {
	if !addsObjects && up.baseBranch != p.Branch {
		return "", nil
	}
	upstreams, err := p.storesAt(up.base)
	if err != nil {
		return "", err
	}
	own, err := p.storesAt(tip)
	if err != nil || own == upstreams {
		return upstreams.Upload, err
	}
	named, wanted := own.Download, upstreams.Download
	if named == wanted {
		named, wanted = own.Upload, upstreams.Upload
	}
	commands, err := p.restoreConfigCommands(up)
	return "", cmp.Or(err, refusal.New(gitshelf.ErrRefused, "the branch looks for LFS objects in %s, and a push stores them only where upstream's own %s says, in %s",
		describeStore(named), lfsstore.File, describeStore(wanted)).Paths(lfsstore.File).
		Fix("a clone would not find the objects, so give the branch upstream's file and push again:%s", p.onBranch(commands...)))
}

func describeStore(address string) string {
	if address == "" {
		return "the repository's own store"
	}
	return lfsstore.Describe(address)
}

func (p *push) restoreConfigCommands(up upstream) ([]string, error) {
	source := cmp.Or(up.base, emptyTree)
	restore := []string{p.fetchCommand(up.baseBranch), p.gitCommand("checkout", source, "--", lfsstore.File)}
	listing, err := p.git.Text(nil, "ls-tree", source, "--", lfsstore.File)
	if listing == "" {
		restore = []string{p.gitCommand("rm", "--quiet", "--force", "--", lfsstore.File)}
	}
	return slices.Concat(restore, []string{p.gitCommand("commit", "--quiet", "-m", "Use upstream's LFS store", "--", lfsstore.File)}), err
}
