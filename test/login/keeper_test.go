package login

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestKeeper_refreshesTheLoginThatItRenewsWith(t *testing.T) {
	p := newPlatform(t)
	_, err := p.admin.SetMember(t.Context(), "acme", client.Grantee{Group: "engineering"}, gitshelf.AccessAdmin)
	expect.NoError(t, err)
	l := p.laptop()
	state := filepath.Join(l.Home, "state")
	l.Env = append(l.Env, "GITSHELF_STATE="+state)
	l.succeed(l.login(p.URL))
	l.Write("gitshelf.yaml", "isolation: none\nproject: acme/app\nworkspaces:\n  notes: {token: {ttl: 6s}}\n")
	l.succeed(l.gitshelf("workspace", "create", "notes", "--name", "kept"))
	defer func() { l.succeed(l.gitshelf("workspace", "delete", "kept", "--force")) }()

	before := p.issuer.Hits(oidctest.TokenPath)
	l.expire()
	testbed.Eventually(t, "the keeper refreshes the login", func() bool { return p.issuer.Hits(oidctest.TokenPath) > before })
	token := func() string {
		text, err := os.ReadFile(filepath.Join(state, "sandboxes", "kept", "box", "run", "token"))
		expect.NoError(t, err)
		return string(text)
	}
	earlier := token()
	testbed.Eventually(t, "it renews the token", func() bool { return token() != earlier })
	testbed.Eventually(t, "the sandbox reaches the server", func() bool {
		return l.gitshelf("workspace", "exec", "kept", "--", "sh", "-c", `git -C "$GITSHELF_SHELF" fetch`).Run() == nil
	})
}
