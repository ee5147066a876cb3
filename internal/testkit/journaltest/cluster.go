package journaltest

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var clusterTests = map[string]func(fixture){"Namespaces": namespaces, "PodToken": podToken}

func namespaces(f fixture) {
	one, two := gitshelf.Namespace{Org: "acme", Name: "one"}, gitshelf.Namespace{Org: "acme", Name: "two"}
	f.record(journal.Change{AddedNamespaces: []gitshelf.Namespace{two, one, {Org: "zeta", Name: "one"}}})
	equal(f, "acme's", read(f.j.Namespaces(f.Context(), "acme")).must(f), []string{"one", "two"})
	f.record(journal.Change{RemovedNamespaces: []gitshelf.Namespace{one}})
	equal(f, "acme's after a removal", read(f.j.Namespaces(f.Context(), "acme")).must(f), []string{"two"})
	equal(f, "zeta's", read(f.j.Namespaces(f.Context(), "zeta")).must(f), []string{"one"})
}

func podToken(f fixture) {
	ctx, app, other := f.Context(), f.create("acme/app"), f.create("acme/other")
	binding := func(project journal.Project, token gitshelf.Token) journal.Write {
		write := writeTo(project)
		token.Pod, token.ExpiresAt = gitshelf.Pod{UID: "pod"}, noon
		write.Tokens = []journal.Token{{Token: token}}
		return write
	}
	app = f.append(binding(app, gitshelf.Token{ID: "b"}))
	if f.j.Append(ctx, binding(other, gitshelf.Token{ID: "a"})) == nil {
		f.Error("a pod got two grants")
	}
	f.append(binding(app, gitshelf.Token{ID: "b", RevokedAt: noon}))
	equal(f, "the revoked one", read(f.j.PodToken(ctx, "pod")).must(f).ID, "b")
	f.append(binding(other, gitshelf.Token{ID: "a"}))
	equal(f, "the one that stands", read(f.j.PodToken(ctx, "pod")).must(f).ID, "a")
}
