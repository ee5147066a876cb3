package mirror

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
	"github.com/gitshelf/gitshelf/test/internal/giteatest"
)

// The remote is a second server's plain project.
func TestMirror_overSSHChecksTheHostKey(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, gitshelf.KindPlain), t.Context()
	options := testbed.Options{Flags: []string{"--ssh-listen", giteatest.FreePort().String()}}
	start := func(public string) (*testbed.Server, string) {
		far := testbed.Start(t, options)
		account := must(far.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Mirror", Email: "mirror@example.com"}))
		must(far.API.SetAdmin(ctx, account.ID, true))
		must(far.API.AddKey(ctx, account.ID, "", public))
		return far, far.Create(app, gitshelf.KindPlain).SSHURL
	}
	_, key, _ := ed25519.GenerateKey(nil)
	private := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
	public := string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(key.Public()))))
	far, url := start(public)

	add := []string{"mirror", "add", app, "backup", url, "--ssh-key-file", "-"}
	_, refusal, _ := w.cli(private, add...)
	w.contains(refusal, "is not known", "SHA256:")
	hosts := filepath.Join(t.TempDir(), "known_hosts")
	w.ok(os.WriteFile(hosts, []byte(strings.Split(ways(refusal)[0][0], "'")[1]), 0o600))
	_, _, err := w.cli(private, append(add, "--known-hosts-file", hosts)...)
	w.ok(err)
	tip := w.push("second")
	w.synced()
	equal(w, "the remote's main", must(far.API.ListRefs(ctx, app))[0].ID, tip)

	far.Stop()
	impostor, _ := start(public)
	tip = w.push("third")
	w.failing("host-key")
	equal(w, "refs sent to a host with another key", len(must(impostor.API.ListRefs(ctx, app))), 0)
	w.follow(w.item(gitshelf.AttentionMirrorFailed, "has changed", "SHA256:").Fix, 0, "")
	w.recovered()
	equal(w, "main once its key is accepted", must(impostor.API.ListRefs(ctx, app))[0].ID, tip)
}

func TestMirror_sharedKeyIsNotToBeReplacedByAToken(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, gitshelf.KindPlain), t.Context()
	address := giteatest.FreePort().String()
	far := testbed.Start(t, testbed.Options{Flags: []string{"--ssh-listen", address}})
	url := far.Create(app, gitshelf.KindPlain).SSHURL
	shared := must(w.API.SetCredential(ctx, "acme", "shared", gitshelf.CredentialRequest{Match: address, MirrorSecret: gitshelf.MirrorSecret{GenerateKey: true}}))
	request := gitshelf.MirrorRequest{URL: url, Credential: "shared"}
	_, unknown := w.API.PutMirror(ctx, app, "backup", request)
	request.KnownHosts = strings.Split(ways(unknown.Error())[0][0], "'")[1]
	w.put("backup", request)
	fix := w.failing("credential").Fix

	w.contains(w.clone.Shell("gitshelf mirror credential list acme"), shared.PublicKey)
	account := must(far.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Mirror", Email: "mirror@example.com"}))
	must(far.API.SetAdmin(ctx, account.ID, true))
	must(far.API.AddKey(ctx, account.ID, "", shared.PublicKey))
	w.follow(fix, 0, "a-token")
	equal(w, "the last error", w.sync().LastError, "")
}
