package importer

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
)

// source is a temporary bare copy whose HEAD is the branch to take.
type source struct {
	// git works on the copy, and reader can also reach the original.
	git, reader usergit.Git
	// name is the original's, without credentials.
	name    string
	scratch string
}

func (s source) gitDir() string { return filepath.Join(s.scratch, "source.git") }

func (s source) remove() { _ = os.RemoveAll(s.scratch) } // The system clears what is left.

// copySource clones with the options, which say how much history is wanted.
func copySource(ctx context.Context, user usergit.Git, roots trust.Roots, r Request, options ...string) (s source, err error) {
	s.name = text.WithoutCredentials(r.Source)
	if s.scratch, err = os.MkdirTemp("", "gitshelf-import-"); err != nil {
		return s, err
	}
	// A local clone would carry over the source's grafts and missing objects.
	args := append([]string{"clone", user.Verbosity(), "--bare", "--no-local", "--no-reject-shallow"}, options...)
	if r.Branch != "" {
		args = append(args, "--branch="+r.Branch)
	}
	reader := user.With(git.Setting{Key: "clone.defaultRemoteName", Value: "origin"})
	if address, err := url.Parse(r.Source); err == nil {
		reader = reader.With(usergit.TrustSettings(ctx, roots, address)...)
	}
	s.git, s.reader = user.In(s.gitDir()), reader.In(s.gitDir())
	if _, err = reader.Run(ctx, append(args, "--", r.Source, s.gitDir())...); err != nil {
		err = usergit.Explain(err, refusal.Invalid("git could not read %q", s.name).
			Fix("name the top folder of a git repository or a URL that git clone accepts, and a branch that it has"))
	} else {
		err = s.check(ctx, r.Kind)
	}
	if err != nil {
		s.remove()
	}
	return s, err
}

func (s source) check(ctx context.Context, kind gitshelf.Kind) error {
	if format, _ := s.git.Ask(ctx, "rev-parse", "--show-object-format"); format == "sha256" {
		return refusal.Invalid("%q uses SHA-256 object ids, and a project uses SHA-1", s.name).
			Fix("convert it with git fast-export --all and git fast-import, and import the result")
	}
	if _, ok := s.git.Ask(ctx, "rev-parse", "--verify", "HEAD"); ok {
		return nil
	}
	if refs, _ := s.git.Ask(ctx, "for-each-ref", "--count=1"); refs != "" && kind == gitshelf.KindPlain {
		return nil
	}
	return refusal.Invalid("the default branch of %q has no commit", s.name).
		Fix("commit the files there first, or name another branch with --branch BRANCH")
}

// eachBlob reads blobs by id, up to perRead of them into memory at a time.
func (s source) eachBlob(ctx context.Context, ids []string, perRead int, visit func(id string, content []byte)) error {
	for batch := range slices.Chunk(ids, perRead) {
		rest, err := s.git.WithInput(strings.Join(batch, "\n")+"\n").Run(ctx, "cat-file", "--batch=%(objectsize)")
		if err != nil {
			return err
		}
		for _, id := range batch {
			header, after, _ := strings.Cut(rest, "\n")
			size, err := strconv.Atoi(header)
			if err != nil || size > len(after) {
				return fmt.Errorf("read blob %s: git answered %.100q", id, header)
			}
			visit(id, []byte(after[:size]))
			rest = strings.TrimPrefix(after[size:], "\n")
		}
	}
	return nil
}

// entry is a file in a tree.
type entry struct {
	path, mode, id string
	size           int64
}

// entries lists a commit's files, without its submodules.
func (s source) entries(ctx context.Context, commit string) (all []entry, _ error) {
	listing, err := s.git.Run(ctx, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	for line := range strings.SplitSeq(listing, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 4 && fields[1] == "blob" {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // git gives every blob's
			all = append(all, entry{path: name, mode: fields[0], id: fields[2], size: size})
		}
	}
	return all, err
}
