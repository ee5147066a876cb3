package policy

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// eachAffected visits the files and folders that changed, and all those whose
// attributes may have. It may visit a path twice.
func (j Judge) eachAffected(ctx context.Context, from, to odb.ID, visit func(odb.Change) error) error {
	return j.Store.Diff(from, to, func(change odb.Change) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		folder, name := path.Split(change.Path)
		if name != attributes.FileName {
			return visit(change)
		}
		governed := odb.Change{Path: strings.TrimSuffix(folder, "/")}
		var err error
		if governed.New, err = j.Store.Find(to, governed.Path); err == nil && governed.IsFolder() {
			err = visit(governed)
		}
		if err != nil {
			return err
		}
		return j.Store.Diff(odb.ID{}, odb.Subtree(governed.New), func(below odb.Change) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			below.Path = folder + below.Path
			return visit(below)
		})
	})
}

// checkConversions refuses attributes under which a fresh checkout would be
// dirty or fail. One demand's file would then get in every other's way.
func (j Judge) checkConversions(ctx context.Context, l Landing, merged odb.ID) error {
	var crlf offenders
	err := j.eachAffected(ctx, l.OldTip.Tree, merged, func(change odb.Change) error {
		name := change.Path
		switch {
		case change.New.Mode == filemode.Dir:
			// The server may come to write a manifest in any folder.
			name = path.Join(name, manifest.Name)
		case !odb.IsRegular(change.New) || manifest.IsManifest(name):
			return nil
		}
		conversions, err := j.Attributes.Conversions(merged, name)
		switch {
		case err != nil:
			return err
		case conversions.Rewritten:
			return j.refuseAttribute(l, name, "would be rewritten at checkout, and a shelf takes neither ident nor working-tree-encoding",
				"* !ident !working-tree-encoding")
		case conversions.LFS && (change.IsFolder() || path.Base(name) == attributes.FileName):
			return j.refuseAttribute(l, name, "would go to Git LFS, and the server reads and writes it as text",
				manifest.Name+" !filter !diff !merge", attributes.FileName+" !filter !diff !merge")
		case !conversions.LineFeeds || change.IsFolder():
			return nil
		}
		content, err := j.Store.Blob(change.New.Hash)
		if bytes.Contains(content, []byte("\r\n")) {
			crlf.add(name)
		}
		return err
	})
	if err != nil || len(crlf) == 0 {
		return err
	}
	return j.fix(
		refusal.New(gitshelf.ErrRefused, "%s has git store %s with LF line ends, and they have CRLF, which would leave every other checkout dirty",
			attributes.FileName, listPaths(crlf)).Paths(crlf...),
		"convert their line ends", l.commands("Normalize line ends", "git add --renormalize -- "+pathspecs(crlf))...)
}

// refuseAttribute mends by the file beside name, since the nearest has the last word.
func (j Judge) refuseAttribute(l Landing, name, problem string, lines ...string) error {
	file := path.Join(path.Dir(name), attributes.FileName)
	var steps []string
	for _, line := range lines {
		steps = append(steps, appendLine(file, line))
	}
	return j.fix(refusal.New(gitshelf.ErrRefused, "under %s, %.300q %s", attributes.FileName, name, problem).Paths(name),
		fmt.Sprintf("end %.300q with %s", file, listPaths(lines)),
		l.commands("Exempt files from an attribute", append(steps, "git add -- "+pathspecs([]string{file}))...)...)
}
