package lfsstore

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// ownSuffix turns a repository's URL into that of its LFS server.
const ownSuffix = "/info/lfs"

// Entry is one of git.credentials.
type Entry struct {
	Match string
	// Credential is called only for a store that the entry covers. Nil is anonymous.
	Credential func(store repourl.URL) (forge.Credential, error) `json:"-"`
}

// Fence covers the stores that its entries match. The longest match wins.
type Fence []Entry

// Store is an LFS server that may be asked.
type Store struct {
	forge.Remote
	// Name is its address, without any password.
	Name string
	// Entry is the match that covers it, or "" if it is the repository's own.
	Entry string
}

// Open returns the store at an address that repository's .lfsconfig names. One
// that is not the repository's own gets nothing of the repository's credential.
func (f Fence) Open(repository forge.Remote, address string) (Store, error) {
	store, entry, err := f.find(repository, address)
	if err != nil || entry == nil || entry.Credential == nil {
		return store, err
	}
	// "*" was written for the user's own repositories. A file in any one of them
	// must not be able to have the token sent to a host of its choice.
	if isAny(entry.Match) && store.URL.HostPort() != repository.URL.HostPort() {
		return store, nil
	}
	if store.Credential, err = entry.Credential(store.URL); err != nil {
		return store, err
	}
	if store.Credential.Token() != "" && store.URL.IsExposed() && !strings.HasPrefix(entry.Match, "http://") {
		return Store{}, refusal.New(gitshelf.ErrForbidden, "%s, which would get the credential of the entry %q unencrypted", names(repository, store.Name), entry.Match).
			Fix("have the file name an https URL, or allow that with an entry of git.credentials:\n  - match: %q", "http://"+store.URL.Folder())
	}
	return store, nil
}

// Covering returns the match of the entry that Open would use, or "". It reads no secret.
func (f Fence) Covering(repository repourl.URL, address string) string {
	store, _, _ := f.find(forge.Remote{URL: repository}, address)
	return store.Entry
}

func (f Fence) find(repository forge.Remote, address string) (Store, *Entry, error) {
	if IsOwn(repository.URL, address) {
		return Store{Remote: repository, Name: repository.URL.String()}, nil, nil
	}
	u, err := parse(address)
	if err != nil || u.Scheme == repourl.Local || u.Scheme == repourl.Git {
		return Store{}, nil, refusal.New(gitshelf.ErrForbidden, "%s, which is no plain https or ssh URL", names(repository, Describe(address))).
			Fix("have the file upstream name the store by a URL such as https://lfs.example.com/acme/app")
	}
	store := Store{Remote: forge.Remote{URL: u, CAFile: repository.CAFile, Stall: repository.Stall}, Name: address}
	if u.Scheme != repourl.SSH {
		store.LFSEndpoint = withoutUser(u.Scheme, address)
		store.Name = store.LFSEndpoint
	}
	entry := f.match(u)
	if entry == nil {
		return Store{}, nil, refusal.New(gitshelf.ErrForbidden, "%s, which no entry of git.credentials covers", names(repository, store.Name)).Fix("%s", store.entryFix())
	}
	store.Entry = entry.Match
	return store, entry, nil
}

// Explain gives the failure of a store that wants another credential the fix for that.
func (s Store) Explain(err error) error {
	if failure, ok := errors.AsType[*forge.Error](err); ok && failure.Denied && s.Entry != "" {
		failure.Fix = fmt.Sprintf("check the credential of the entry %q, which covers the store that %s names", s.Entry, File)
		if isAny(s.Entry) {
			failure.Fix = s.entryFix()
		}
	}
	return err
}

func (s Store) entryFix() string {
	return fmt.Sprintf("if you trust the store, add to git.credentials, with the token or sshKey that it wants:\n  - match: %q", s.URL.Folder())
}

func (f Fence) match(u repourl.URL) (found *Entry) {
	var longest repourl.Prefix
	for i, entry := range f {
		if prefix, err := repourl.ParsePrefix(entry.Match); err == nil && prefix.Matches(u) && (found == nil || prefix.Longer(longest)) {
			found, longest = &f[i], prefix
		}
	}
	return found
}

// IsOwn reports whether an address is that of the repository's own LFS server, in any spelling.
func IsOwn(repository repourl.URL, address string) bool {
	u, err := repourl.Parse(strings.TrimSuffix(address, ownSuffix))
	isHTTP := u.Scheme == repourl.HTTPS || u.Scheme == repourl.HTTP
	return address == "" || err == nil && u.Identity() == repository.Identity() && isHTTP == strings.HasSuffix(address, ownSuffix)
}

// Describe makes an address fit for a message.
func Describe(address string) string { return fmt.Sprintf("%.300q", repourl.Redact(address)) }

// parse returns the URL that an entry has to match. For a forge's LFS server that
// is the URL of its repository.
func parse(address string) (repourl.URL, error) {
	if u, err := repourl.Parse(strings.TrimSuffix(address, ownSuffix)); err == nil {
		return u, nil
	}
	if !strings.HasPrefix(address, "http") {
		return repourl.Parse(address)
	}
	// A store may be a whole host, and all its requests are under this path.
	return repourl.Parse(address + "/objects")
}

func withoutUser(scheme repourl.Scheme, address string) string {
	_, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	authority, _, _ := strings.Cut(rest, "/")
	return string(scheme) + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

func names(repository forge.Remote, store string) string {
	return fmt.Sprintf("the %s of %s names the LFS store %s", File, repository.URL, store)
}

func isAny(match string) bool { return repourl.Prefix(strings.TrimSpace(match)) == repourl.Any }
