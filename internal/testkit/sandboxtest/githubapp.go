package sandboxtest

import (
	"slices"

	"github.com/gitshelf/gitshelf/workspace"
)

func githubAppFetchesAndPushes(w *world) {
	app := w.forge.InstallApp("app")
	for key, content := range app.Secret {
		w.writeSecret("acme-app", key, content)
	}
	w.reconfigure(func() {
		w.config.Credentials[0].Clone, w.config.Credentials[0].Push = workspace.Auth{GitHubApp: "acme-app"}, workspace.Auth{}
	})
	branch := w.create("fix", "as-app").Branch
	equal(w, "a token that writes, before any push", slices.Contains(app.Minted(), "acme/app write=true"), false)
	made := w.sh("as-app", inApp+commit("a.txt")+"git rev-parse HEAD")
	w.push("as-app")
	equal(w, "upstream's branch", w.app.Ref(branch), made)
}
