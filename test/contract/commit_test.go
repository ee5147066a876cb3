package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func TestCommit_returnsItsEventAndUpdatesTheManifest(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		before := f.commit("", edit("rules/changed.md", "a"), edit("rules/gone.md", "b"))
		event := f.commit("", edit("rules/added.md", "# Style\n\nKeep it short.\n"), edit("rules/changed.md", "c"),
			gitshelf.FileEdit{Path: "rules/gone.md", Delete: true})
		paths := []gitshelf.PathChange{
			{Path: "rules/added.md", Change: gitshelf.ChangeAdded},
			{Path: "rules/changed.md", Change: gitshelf.ChangeModified},
			{Path: "rules/gone.md", Change: gitshelf.ChangeDeleted},
		}
		if event.Type != gitshelf.EventPush || event.Seq != before.Seq+1 || event.Ref != "refs/heads/main" ||
			event.Before != before.After || event.Actor.Token != "admin" || !slices.Equal(event.Paths, paths) ||
			len(event.Commits) != 1 || event.Commits[0].Subject != "Edit" {
			f.Errorf("got %+v", event)
		}
		manifest, _ := f.read(event.After, "MANIFEST.md")
		if !strings.Contains(manifest, "Keep it short.") || strings.Contains(manifest, "gone.md") {
			f.Errorf("the manifest is\n%s", manifest)
		}
	})
}

func TestCommit_withABaseMerges(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		base := f.commit("", edit("rules/a.md", "1\n2\n3\n4\n5\n")).After
		f.commit(base, edit("rules/a.md", "one\n2\n3\n4\n5\n"))
		f.commit(base, edit("rules/b.md", "b"))
		f.commit(base, edit("rules/a.md", "1\n2\n3\n4\nfive\n"))
		f.holds("", "rules/a.md", "one\n2\n3\n4\nfive\n")
		f.holds("", "rules/b.md", "b")
	})
}

func TestCommit_withABaseConflictsAndWithoutOneOverwrites(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		base := f.commit("", edit("rules/a.md", "base\n")).After
		f.commit(base, edit("rules/a.md", "first\n"))
		_, err := f.repo.Commit(f.Context(), app, change(base, edit("rules/a.md", "second\n"), edit("rules/b.md", "b")))
		f.refused("a conflict", err, gitshelf.ErrConflict)
		if refusal, ok := errors.AsType[*gitshelf.Error](err); ok && !slices.Equal(refusal.Paths, []string{"rules/a.md"}) {
			f.Errorf("the conflict names %q", refusal.Paths)
		}
		f.holds("", "rules/a.md", "first\n")
		f.refused("the rest of that commit", failure(f.repo.ReadFile(f.Context(), app, "", "rules/b.md")), gitshelf.ErrNotFound)

		f.commit("", edit("rules/a.md", "second\n"))
		f.holds("", "rules/a.md", "second\n")
	})
}

func TestCommit_onABranchLeavesMainAlone(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		request := change("", edit("rules/draft.md", "draft"))
		request.Branch = "drafts/one"
		event, err := f.repo.Commit(f.Context(), app, request)
		if err != nil || event.Ref != "refs/heads/drafts/one" {
			f.Fatalf("got %+v, %v", event, err)
		}
		f.holds("drafts/one", "rules/draft.md", "draft")
		f.refused("main", failure(f.repo.ReadFile(f.Context(), app, "", "rules/draft.md")), gitshelf.ErrNotFound)
	})
}

func TestCommit_toAnEmptyPlainProject(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		f.create("acme/tools", gitshelf.KindPlain)
		event, err := f.repo.Commit(f.Context(), "acme/tools", change("", edit("main.go", "package main\n")))
		f.ok(err)
		tree, err := f.repo.ListFiles(f.Context(), "acme/tools", "", "")
		if err != nil || tree.Commit != event.After || len(tree.Entries) != 1 || tree.Entries[0].Path != "main.go" {
			f.Errorf("got %+v, %v", tree, err)
		}
	})
}

func TestCommit_idempotencyKey(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		request := change("", edit("rules/a.md", "first"))
		request.IdempotencyKey = "key-1"
		first, err := f.repo.Commit(f.Context(), app, request)
		f.ok(err)
		later := f.commit("", edit("rules/a.md", "later"))
		again, err := f.repo.Commit(f.Context(), app, request)
		if err != nil || again.Seq != first.Seq || again.After != first.After || f.project().Seq != later.Seq {
			f.Errorf("a repeat gave %+v, %v; want %+v", again, err, first)
		}
		request.Files = []gitshelf.FileEdit{edit("rules/a.md", "other")}
		f.refused("the key with another body", failure(f.repo.Commit(f.Context(), app, request)), gitshelf.ErrRefused)
		f.holds("", "rules/a.md", "later")
	})
}

func TestCommit_refusals(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		before := f.project().Seq
		for what, c := range map[string]struct {
			request gitshelf.CommitRequest
			code    gitshelf.Code
		}{
			"no message":                             {gitshelf.CommitRequest{Files: []gitshelf.FileEdit{edit("rules/a.md", "a")}}, gitshelf.ErrInvalid},
			"no files":                               {change(""), gitshelf.ErrInvalid},
			"dot segments":                           {change("", edit("rules/../../a.md", "a")), gitshelf.ErrInvalid},
			"one path twice":                         {change("", edit("rules/a.md", "a"), edit("rules/a.md", "b")), gitshelf.ErrInvalid},
			"write and delete":                       {change("", gitshelf.FileEdit{Path: "rules/README.md", Content: []byte("a"), Delete: true}), gitshelf.ErrInvalid},
			"unknown base":                           {change(strings.Repeat("1", 40), edit("rules/a.md", "a")), gitshelf.ErrNotFound},
			"outside the layout":                     {change("", edit("src/main.go", "a")), gitshelf.ErrRefused},
			"a clash of case":                        {change("", edit("rules/readme.md", "a")), gitshelf.ErrRefused},
			"a file too large that cannot go to LFS": {change("", gitshelf.FileEdit{Path: "index/MANIFEST.md", Content: make([]byte, 5<<20+1)}), gitshelf.ErrTooLarge},
		} {
			f.refused(what, failure(f.repo.Commit(f.Context(), app, c.request)), c.code)
		}
		if after := f.project().Seq; after != before {
			f.Errorf("the refusals left %d events", after-before)
		}
	})
}

func TestCommit_fromManyWritersLosesNothing(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		_, base := f.read("", "MANIFEST.md")
		errs := make([]error, 8)
		var writers sync.WaitGroup
		for i := range errs {
			writers.Go(func() {
				_, errs[i] = f.repo.Commit(f.Context(), app, change(base, edit(fmt.Sprintf("index/%d.md", i), fmt.Sprint(i))))
			})
		}
		writers.Wait()
		f.ok(errors.Join(errs...))
		for i := range errs {
			f.holds("", fmt.Sprintf("index/%d.md", i), fmt.Sprint(i))
		}
	})
}
