// Package cache keeps one bare copy of each repository on a node, for sandboxes
// to borrow from through git's alternates.
//
// A copy only gains objects, and is evicted whole once nothing uses it. Any
// number of processes may use one folder at once: they meet through file locks,
// and one that is killed leaves nothing in the way of the next.
//
// [Cache.Attach] fetches a repository for a sandbox, [Cache.Keep] keeps it fresh
// while the sandbox lives, and [Cache.Release] ends the sandbox's claim.
// [Cache.ListenForReads] serves a sandbox the repositories that it does not mount.
//
// It is not an API, and may change in any release.
package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

const format = "1"

// The folders of a cache. Only those in reposDir are ever mounted.
const (
	reposDir   = "repos"
	stateDir   = "state"
	permitsDir = "turns"
	trashDir   = "trash"
)

var (
	notInKey = regexp.MustCompile(`[^a-z0-9]+`)
	keyShape = regexp.MustCompile(`^[a-z0-9-]+-[0-9a-f]{32}$`)
)

// Cache is a folder of repositories. It is safe for concurrent use.
type Cache struct {
	dir     string
	options Options
}

// Open makes the folder, for its owner alone, unless it exists.
func Open(dir string, options Options) (*Cache, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = durable.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = checkFormat(filepath.Join(dir, "format"))
	}
	if err == nil {
		err = mkdirReadable(filepath.Join(dir, reposDir))
	}
	if err != nil {
		return nil, fmt.Errorf("open the cache: %w", err)
	}
	return &Cache{dir: dir, options: options}, nil
}

func checkFormat(file string) error {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return durable.WriteFile(file, []byte(format+"\n"), 0o644)
	}
	if found := strings.TrimSpace(string(text)); err == nil && found != format {
		return refusal.New(gitshelf.ErrConflict, "%q has format %.20q, and this version of gitshelf reads format %s", filepath.Dir(file), found, format).
			Fix("use the version that wrote it, or delete the folder once no sandbox uses it")
	}
	return err
}

// mkdirReadable makes a folder that any user can read, whatever the umask.
func mkdirReadable(dir string) error {
	if err := durable.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// Key names the cache of a repository, and is the same for every spelling of its
// URL. It is a DNS label of at most 53 characters.
func Key(namespace, url string) (string, error) {
	parsed, err := repourl.Parse(url)
	if err != nil {
		return "", err
	}
	identity := parsed.Identity()
	name := notInKey.ReplaceAllString(strings.ToLower(path.Base(identity)), "-")
	name = strings.Trim(name[:min(len(name), 20)], "-")
	if name == "" {
		name = "repo"
	}
	sum := sha256.Sum256([]byte(identity + "\x00" + namespace))
	return fmt.Sprintf("%s-%x", name, sum[:16]), nil
}

// IsKey reports whether a name has the form that Key gives.
func IsKey(name string) bool { return keyShape.MatchString(name) }

// Dir is the folder to mount for a key, in the cache at dir. It may be made,
// and mounted, before the cache fills it.
func Dir(dir, key string) string { return filepath.Join(dir, reposDir, key) }

// Register records a repository, without asking its remote.
func (c *Cache) Register(ctx context.Context, repo Repo) error {
	h, err := c.hold(ctx, repo)
	if err == nil {
		h.release()
	}
	return err
}

// Probe registers a repository and checks, without cloning, that its URL and
// credential work. The outcome shows in its Status too.
func (c *Cache) Probe(ctx context.Context, repo Repo) error {
	h, err := c.hold(ctx, repo)
	if err != nil {
		return err
	}
	defer h.release()
	remote, failure := h.remote(ctx)
	if failure == nil {
		// With --heads the remote lists no pull requests.
		failure = remote.Run(ctx, forge.Command{Args: []string{"ls-remote", "--heads", forge.Name}})
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, err = h.update(ctx, func(r *record) { r.ProbedAt, r.ProbeError = time.Now(), text(failure) })
	h.changed()
	if failure != nil {
		return h.unavailable("reach", failure.Error())
	}
	return err
}
