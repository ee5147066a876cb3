package forge

import (
	"net/url"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

var proxyVariables = []string{
	"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
}

func (r Remote) settings() []git.Setting {
	return []git.Setting{
		{Key: "remote." + Name + ".url", Value: r.Address()},
		{Key: "protocol.version", Value: "2"},
		// The new host would be one that no credential entry admitted.
		{Key: "http.followRedirects", Value: "false"},
		{Key: "fetch.recurseSubmodules", Value: "no"},
		{Key: "push.recurseSubmodules", Value: "no"},
		{Key: "core.hooksPath", Value: os.DevNull},
		// Others borrow what is fetched, so it must last, and never be collected.
		{Key: "core.fsync", Value: "objects,derived-metadata,reference"},
		{Key: "gc.auto", Value: "0"},
		{Key: "maintenance.auto", Value: "false"},
		// These outrank all that a repository's .lfsconfig may say.
		{Key: "lfs.url", Value: r.lfsEndpoint()},
		{Key: "lfs.pushurl", Value: r.lfsEndpoint()},
		{Key: "lfs.gitprotocol", Value: "https"},
		{Key: "lfs.fetchinclude", Value: ""},
		{Key: "lfs.fetchexclude", Value: ""},
		{Key: "lfs.allowincompletepush", Value: "false"},
		{Key: "lfs.skipdownloaderrors", Value: "false"},
		{Key: "lfs.locksverify", Value: "false"},
		// By default a remote that is down is tried eight times.
		{Key: "lfs.transfer.maxretries", Value: "2"},
		// A shared connection would outlive the command, with its login.
		{Key: "lfs.ssh.automultiplex", Value: "false"},
	}
}

func (r Remote) environment() []string {
	env := []string{"GIT_ALLOW_PROTOCOL=" + string(r.URL.Scheme), "GIT_LFS_FORCE_PROGRESS=1"}
	for _, name := range proxyVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// lfsEndpoint is where git-lfs would go if nothing told it otherwise.
func (r Remote) lfsEndpoint() string {
	switch r.URL.Scheme {
	case repourl.SSH:
		return r.Address()
	case repourl.Local:
		return (&url.URL{Scheme: "file", Path: r.URL.Path}).String()
	}
	base := r.Address()
	if r.URL.Scheme == repourl.Git {
		base = r.URL.HTTPS()
	}
	return strings.TrimSuffix(strings.TrimRight(base, "/"), ".git") + ".git/info/lfs"
}

// withoutUser drops the user, whose password git would insist on.
func withoutUser(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}
