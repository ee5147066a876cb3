package search

import (
	"context"
	"errors"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// maxMatches keeps a large budget from filling with documents that barely match.
const maxMatches = 25

// Briefing is one demand's view of a tree.
type Briefing struct {
	Objects *odb.Store
	Tree    odb.ID
	Demand  string
	// Query is the zero value to go by the demand's id and titles.
	Query Query
}

// candidate is a document that a brief wants.
type candidate struct {
	gitshelf.BriefDocument
	entry odb.Entry
}

// Brief takes the rules, the demand's folder and the best matches, in that
// order, each whole or not at all.
func (x *Index) Brief(ctx context.Context, b Briefing, budget int) (gitshelf.Brief, error) {
	rules, err := b.folder("rules", gitshelf.BriefRule)
	if err != nil {
		return gitshelf.Brief{}, err
	}
	own, err := b.ownFolder()
	if err != nil {
		return gitshelf.Brief{}, err
	}
	if len(b.Query.terms) == 0 {
		if b.Query, err = b.impliedQuery(own); err != nil {
			return gitshelf.Brief{}, err
		}
	}
	matches, err := x.bestMatches(ctx, b)
	if err != nil {
		return gitshelf.Brief{}, err
	}
	return b.assemble(append(append(rules, own...), matches...), budget)
}

func (b Briefing) folder(name string, reason gitshelf.BriefReason) (found []candidate, err error) {
	entry, err := b.Objects.Find(b.Tree, name)
	if err != nil || entry.Mode != filemode.Dir {
		return nil, err
	}
	err = b.Objects.Diff(odb.ID{}, entry.Hash, func(change odb.Change) error {
		if odb.IsRegular(change.New) && !manifest.IsManifest(change.Path) {
			found = append(found, candidate{gitshelf.BriefDocument{Path: name + "/" + change.Path, Reason: reason}, change.New})
		}
		return nil
	})
	return found, err
}

// ownFolder ignores letter case, as demand ids do.
func (b Briefing) ownFolder() ([]candidate, error) {
	demands, err := b.Objects.Find(b.Tree, "demand")
	if err != nil || demands.Mode != filemode.Dir {
		return nil, err
	}
	entries, err := b.Objects.Tree(demands.Hash)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, b.Demand) {
			return b.folder("demand/"+entry.Name, gitshelf.BriefDemand)
		}
	}
	return nil, err
}

func (b Briefing) impliedQuery(own []candidate) (Query, error) {
	words := strings.NewReplacer("-", " ", "_", " ", ".", " ").Replace(b.Demand)
	for _, file := range own[:min(len(own), maxTerms)] {
		content, err := b.Objects.Blob(file.entry.Hash)
		if err != nil && !errors.Is(err, odb.ErrUnreadable) {
			return Query{}, err
		}
		words += " " + document.Describe(document.KindOf(file.entry), content).Title
	}
	return termsOf(words), nil
}

func (x *Index) bestMatches(ctx context.Context, b Briefing) (best []candidate, _ error) {
	query, err := x.spellOut(ctx, b.Query)
	if err != nil {
		return nil, err
	}
	found, err := x.rank(ctx, query.some(), "index", "memory")
	if err != nil {
		return nil, err
	}
	for _, hit := range found[:min(len(found), maxMatches)] {
		entry, err := b.Objects.Find(b.Tree, hit.path)
		if err != nil {
			return nil, err
		}
		best = append(best, candidate{gitshelf.BriefDocument{Path: hit.path, Reason: gitshelf.BriefMatch}, entry})
	}
	return best, nil
}
