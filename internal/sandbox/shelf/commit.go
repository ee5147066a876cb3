package shelf

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// commit takes all uncommitted files, or those at paths from the user's folder.
func (c *checkout) commit(ctx context.Context, message string, paths []string) error {
	g, pathspecs := gitCommand{dir: filepath.Join(c.dir, c.prefix)}, []string{"--"}
	for _, name := range paths {
		pathspec := ":(literal)" + name
		if err := g.stage(ctx, name, pathspec); err != nil {
			return err
		}
		pathspecs = append(pathspecs, pathspec)
	}
	if len(paths) == 0 {
		if err := c.run(ctx, "add", "--all"); err != nil {
			return err
		}
	}
	nothingStaged := func() bool {
		return g.run(ctx, slices.Concat([]string{"diff", "--cached", "--quiet", "--no-relative"}, pathspecs)...) == nil
	}
	if nothingStaged() {
		return nil
	}
	// A thread's own git commit may take the files first.
	if err := g.given(message).run(ctx, slices.Concat([]string{"commit", "--quiet", "--file=-"}, pathspecs)...); err != nil && !nothingStaged() {
		return err
	}
	return nil
}

func (g gitCommand) stage(ctx context.Context, name, pathspec string) error {
	switch {
	case g.ask(ctx, "ls-files", "--cached", "--others", "--exclude-standard", "--", pathspec) != "":
		return g.run(ctx, "add", "--all", "--", pathspec)
	case g.ask(ctx, "diff", "--cached", "--name-only", "--", pathspec) != "":
		return nil // its deletion is staged already
	}
	return refusal.Invalid("%q names no file in %q, or only an ignored one", name, g.dir).
		Fix("mend the path, or leave the paths out to commit all files")
}
