package cache

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// maxSubmodules bounds what a repository's files can make a node list and fetch.
const maxSubmodules = 2000

// source is a repository that a sandbox may read.
type source struct {
	url repourl.URL
	// isUpstreams is set if upstream wrote the URL, and not the sandbox.
	isUpstreams bool
	// entry is nil for one that is read anonymously.
	entry *Entry
}

type submodule struct {
	source
	commit string
}

// revision is a slot's ref, or the commit at which a submodule is pinned.
type revision struct {
	key, name string
	isPin     bool
}

// submodulesAt are those that a revision had after a fetch.
type submodulesAt struct {
	generation int64
	all        []gitquery.Submodule
}

func matches(match string, u repourl.URL) bool {
	prefix, err := repourl.ParsePrefix(match)
	return err == nil && prefix.Matches(u)
}

// entryFor returns the longest that matches, or nil.
func (r Reader) entryFor(u repourl.URL) (found *Entry) {
	var longest repourl.Prefix
	for i, entry := range r.Entries {
		if prefix, err := repourl.ParsePrefix(entry.Match); err == nil && prefix.Matches(u) && (found == nil || prefix.Longer(longest)) {
			found, longest = &r.Entries[i], prefix
		}
	}
	return found
}

// submodules lists those that an entry covers, of each slot's ref and default branch. Those of
// a submodule follow once it is cached, at the pinned commit alone: the rest may be a stranger's.
func (r *reading) submodules(ctx context.Context) (all []submodule, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[revision]bool{}
	add := func(parent source, name string) error {
		key, _ := Key(r.Namespace, parent.url.String()) // The URL is parsed.
		at := revision{key, name, parent.isUpstreams}
		if seen[at] || len(all) > maxSubmodules {
			return nil
		}
		seen[at] = true
		named, err := r.namedAt(ctx, at)
		for _, one := range named {
			if covered, ok := r.cover(parent, one.URL); ok {
				all = append(all, submodule{covered, one.Commit})
			}
		}
		return err
	}
	for _, slot := range r.Slots {
		u, err := repourl.Parse(slot.URL)
		if err == nil {
			err = add(source{url: u}, "")
		}
		if err == nil && strings.TrimPrefix(slot.Ref, "refs/heads/") != r.Branch {
			err = add(source{url: u}, slot.Ref)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(all); i++ {
		if err := add(all[i].source, all[i].commit); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// namedAt remembers its answers, since each read of a submodule lists them all.
func (r *reading) namedAt(ctx context.Context, at revision) ([]gitquery.Submodule, error) {
	f := folder{r.cache, at.key}
	record, err := f.read()
	if err != nil || !f.mount().Present() {
		return nil, err
	}
	if known, ok := r.known[at]; ok && known.generation == record.Generation {
		return known.all, nil
	}
	list := bare.Repo.Submodules
	if at.isPin {
		list = bare.Repo.PinnedSubmodules
	}
	all, err := list(bare.Repo{Mount: f.mount()}, ctx, at.name)
	if err == nil {
		r.known[at] = submodulesAt{record.Generation, all}
	}
	return all, err
}

func (r *reading) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.known, func(at revision, _ submodulesAt) bool { return at.key == key })
}

// cover takes a URL of a .gitmodules through the fence. One with a password needs no cache.
func (r Reader) cover(parent source, address string) (_ source, ok bool) {
	u, err := parent.url.Submodule(address)
	entry := r.entryFor(u)
	if err != nil || entry == nil || u.Scheme == repourl.Local || u.Password() != "" {
		return source{}, false
	}
	// "*" was written for the user's own repositories. A file in any one of them
	// must not be able to have the token sent to a host of its choice.
	if prefix, _ := repourl.ParsePrefix(entry.Match); prefix == repourl.Any && r.slotOn(u) == nil {
		entry = nil
	}
	// Nor may a repository of such a host name one for the token to open.
	if parent.isUpstreams && parent.entry == nil {
		entry = nil
	}
	return source{url: u, isUpstreams: true, entry: entry}, true
}

// slotOn returns the URL of a slot on the same host, or nil.
func (r Reader) slotOn(u repourl.URL) *repourl.URL {
	for _, slot := range r.Slots {
		if other, err := repourl.Parse(slot.URL); err == nil && other.HostPort() == u.HostPort() {
			return &other
		}
	}
	return nil
}

// open returns the repository in the first spelling for which its entry has a
// credential, so that a token serves an ssh URL and a key an https one.
func (r Reader) open(ctx context.Context, s source) (anonymous Repo, _ error) {
	for _, spelling := range r.spellings(s) {
		u, err := repourl.Parse(spelling)
		if err != nil {
			return Repo{}, err
		}
		repo := Repo{URL: spelling}
		if s.entry != nil {
			repo = s.entry.Open(u)
		}
		repo.Namespace = r.Namespace
		if repo.Credential != nil {
			if credential, err := repo.Credential(ctx); err != nil || !credential.IsAnonymous() {
				return repo, err
			}
		}
		if anonymous.URL == "" && u.Scheme != repourl.SSH {
			anonymous, anonymous.Entry = repo, ""
		}
	}
	return anonymous, nil
}

// spellings are the URLs to fetch from, the likeliest first. The sandbox
// chooses neither a user nor an unencrypted way.
func (r Reader) spellings(s source) (all []string) {
	u := s.url
	isFit := func(way repourl.URL) bool {
		return way.Scheme != repourl.Git && (!way.IsExposed() || s.entry == nil || strings.HasPrefix(s.entry.Match, "http://"))
	}
	// A slot shows how its host is reached, and one of the same entry how that credential travels.
	if slot := r.slotOn(u); slot != nil && (isFit(*slot) || slot.Scheme == repourl.HTTP && r.entryFor(*slot) == s.entry) {
		like := u.Over(slot.Scheme)
		if slot.Scheme == repourl.SSH && slot.User != "" {
			like = strings.Replace(like, "git@", slot.User+"@", 1)
		}
		all = append(all, like)
	}
	switch {
	case !isFit(u), u.IsExposed() && s.entry == nil && !s.isUpstreams:
	case s.isUpstreams:
		all = append(all, u.String())
	default:
		all = append(all, u.Over(u.Scheme))
	}
	return slices.Compact(append(all, u.Over(repourl.HTTPS), u.Over(repourl.SSH)))
}
