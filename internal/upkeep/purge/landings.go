package purge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// rewriteLandings comes before all other commits, which need its quotes.
func (r *Rewrite) rewriteLandings(ctx context.Context) error {
	if r.shelf == nil {
		return nil
	}
	landing, err := r.store.Node(ctx, r.snapshot.Refs().Get(policy.MainRef))
	if err != nil {
		return err
	}
	var line []*odb.Node
	for ; landing != nil && r.shelf.trees[landing.ID].IsZero(); landing = landing.FirstParent() {
		line = append(line, landing)
	}
	for _, landing := range slices.Backward(line) {
		if r.shelf.trees[landing.ID], err = r.landingTree(landing); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.saveIfMany(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rewrite) landingTree(landing *odb.Node) (odb.ID, error) {
	tree, err := r.strip(place{tree: landing.Tree})
	if err != nil || tree == landing.Tree {
		return tree, err
	}
	var previous odb.ID
	if parent := landing.FirstParent(); parent != nil {
		previous = r.shelf.trees[parent.ID]
	}
	files, err := r.shelf.builder.Update(odb.Documents{Store: r.store}, previous, tree)
	if err != nil {
		return tree, err
	}
	edits := make([]odb.Edit, len(files))
	for i, file := range files {
		edits[i].Path = file.Path
		if file.Content != nil {
			edits[i].Mode, edits[i].ID = filemode.Regular, r.store.Put(plumbing.BlobObject, file.Content)
		}
		if r.erased[edits[i].ID] {
			return tree, errGenerated
		}
	}
	if tree, err = r.store.EditTree(tree, edits); err != nil {
		return tree, err
	}
	return r.keep(tree), r.learnQuotes(landing.Tree, tree)
}

func (r *Rewrite) learnQuotes(from, to odb.ID) error {
	before, err := r.manifestsIn(from)
	after, afterErr := r.manifestsIn(to)
	if err = cmp.Or(err, afterErr); err != nil {
		return err
	}
	staying := map[string]bool{}
	for path, id := range after {
		if before[path] == id {
			continue
		}
		if err := r.eachLine(id, func(line string) { staying[line] = true }); err != nil {
			return err
		}
	}
	for path, id := range before {
		if after[path] == id {
			continue
		}
		err := r.eachLine(id, func(line string) {
			// A link to a page names that page's first document.
			if (strings.HasPrefix(line, "| `") || strings.Contains(line, "): from `")) && !staying[line] {
				r.shelf.quotes[strings.TrimSpace(line)], r.shelf.replaced[id] = true, true
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
