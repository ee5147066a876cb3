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
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// The remote is a second server's plain project.
func TestMirror_overSSHChecksTheHostKey(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, gitshelf.KindPlain), t.Context()
	options := testbed.Options{Flags: []string{"--ssh-listen", giteatest.FreePort().String()}}
	start := func(public string) (*testbed.Server, string) {
		far := testbed.Start(t, options)
		account := expect.Must(far.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Mirror", Email: "mirror@example.com"}))
		expect.Must(far.API.SetAdmin(ctx, account.ID, true))
		expect.Must(far.API.AddKey(ctx, account.ID, "", public))
		return far, far.Create(app, gitshelf.KindPlain).SSHURL
	}
	_, key, _ := ed25519.GenerateKey(nil)
	private := string(pem.EncodeToMemory(expect.Must(ssh.MarshalPrivateKey(key, ""))))
	public := string(ssh.MarshalAuthorizedKey(expect.Must(ssh.NewPublicKey(key.Public()))))
	far, url := start(public)

	add := []string{"mirror", "add", app, "backup", url, "--ssh-key-file", "-"}
	_, refusal, _ := w.cli(private, add...)
	expect.Contains(w.t, refusal, "is not known", "SHA256:")
	hosts := filepath.Join(t.TempDir(), "known_hosts")
	expect.NoError(w.t, os.WriteFile(hosts, []byte(strings.Split(ways(refusal)[0][0], "'")[1]), 0o600))
	_, _, err := w.cli(private, append(add, "--known-hosts-file", hosts)...)
	expect.NoError(w.t, err)
	tip := w.push("second")
	w.synced()
	expect.Equal(w.t, "the remote's main", expect.Must(far.API.ListRefs(ctx, app))[0].ID, tip)

	far.Stop()
	impostor, _ := start(public)
	tip = w.push("third")
	w.failing("host-key")
	expect.Equal(w.t, "refs sent to a host with another key", len(expect.Must(impostor.API.ListRefs(ctx, app))), 0)
	w.follow(w.item(gitshelf.AttentionMirrorFailed, "has changed", "SHA256:").Fix, 0, "")
	w.recovered()
	expect.Equal(w.t, "main once its key is accepted", expect.Must(impostor.API.ListRefs(ctx, app))[0].ID, tip)
}

func TestMirror_sharedKeyIsNotToBeReplacedByAToken(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, gitshelf.KindPlain), t.Context()
	address := giteatest.FreePort().String()
	far := testbed.Start(t, testbed.Options{Flags: []string{"--ssh-listen", address}})
	url := far.Create(app, gitshelf.KindPlain).SSHURL
	shared := expect.Must(w.API.SetCredential(ctx, "acme", "shared", gitshelf.CredentialRequest{Match: address, MirrorSecret: gitshelf.MirrorSecret{GenerateKey: true}}))
	request := gitshelf.MirrorRequest{URL: url, Credential: "shared"}
	_, unknown := w.API.SetMirror(ctx, app, "backup", request)
	request.KnownHosts = strings.Split(ways(unknown.Error())[0][0], "'")[1]
	w.put("backup", request)
	fix := w.failing("credential").Fix

	expect.Contains(w.t, w.clone.Shell("gitshelf mirror credential list acme"), shared.PublicKey)
	account := expect.Must(far.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Mirror", Email: "mirror@example.com"}))
	expect.Must(far.API.SetAdmin(ctx, account.ID, true))
	expect.Must(far.API.AddKey(ctx, account.ID, "", shared.PublicKey))
	w.follow(fix, 0, "a-token")
	expect.Equal(w.t, "the last error", w.sync().LastError, "")
}
