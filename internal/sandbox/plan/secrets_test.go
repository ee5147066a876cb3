package plan_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

func newSecrets(t *testing.T, env map[string]string) plan.Secrets {
	return plan.Secrets{Dir: filepath.Join(t.TempDir(), "it's mine"), Getenv: func(name string) string { return env[name] }}
}

func shell(t *testing.T, line string) {
	t.Helper()
	if output, err := exec.Command("sh", "-c", line).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

// runFix runs the last line of a refusal that says why.
func runFix(t *testing.T, err error, why string) {
	t.Helper()
	refused, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || !strings.Contains(refused.Message, why) {
		t.Fatalf("got %v, want a refusal with %q", err, why)
	}
	shell(t, refused.Fix[strings.LastIndex(refused.Fix, "\n")+1:])
}

func TestSecrets_token(t *testing.T) {
	secrets := newSecrets(t, map[string]string{"SET": "value\n"})
	if got, err := secrets.ForPush(plan.Credential{Token: "SET"}, ""); err != nil || got.Password != "value" {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := secrets.ForClone(plan.Credential{Token: "UNSET"}, ""); err != nil || got.Username+got.Password != "" {
		t.Errorf("an unset variable gave %+v, %v", got, err)
	}
	if _, err := secrets.ForPush(plan.Credential{Token: "UNSET"}, ""); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("an unset variable pushes: %v", err)
	}
}

func TestSecrets_foldersOfFiles(t *testing.T) {
	secrets, login := newSecrets(t, nil), plan.Credential{BasicAuth: "login"}
	_, err := secrets.ForClone(login, "")
	runFix(t, err, "the Secret login has no password")
	if err := os.WriteFile(filepath.Join(secrets.Dir, "login", "username"), []byte("me\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := secrets.ForClone(login, ""); err != nil || got.Username != "me" || got.Password != "TOKEN" {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = secrets.Files("model")
	runFix(t, err, "the Secret model is absent")
	if files, err := secrets.Files("model"); err != nil || len(files) != 1 || string(files["KEY"]) != "VALUE" {
		t.Errorf("got %q, %v", files, err)
	}
	if _, err := secrets.Files("../it's mine/model"); !errors.Is(err, gitshelf.ErrInvalid) {
		t.Errorf("a path passed for a name: %v", err)
	}
}

func TestSecrets_MakeSSHKey_neverReplacesOne(t *testing.T) {
	secrets := newSecrets(t, nil)
	first, err := secrets.MakeSSHKey("key")
	if err != nil {
		t.Fatal(err)
	}
	second, err := secrets.MakeSSHKey("key")
	saved, _ := os.ReadFile(filepath.Join(secrets.Dir, "key", "identity.pub"))
	if err != nil || second != first || string(saved) != first+"\n" || !strings.HasPrefix(first, "ssh-ed25519 ") {
		t.Errorf("made %q, then %q, %v; saved %q", first, second, err, saved)
	}
	if info, err := os.Stat(filepath.Join(secrets.Dir, "key", "identity")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v, %v", info, err)
	}
}

func TestSecrets_sshFixesWork(t *testing.T) {
	testbed.Need(t, "ssh-keyscan")
	secrets, key := newSecrets(t, nil), plan.Credential{SSHKey: "key"}
	forge := forgetest.Start(t)
	url := forge.SSHURL + "/acme/app"
	_, err := secrets.ForClone(key, url)
	runFix(t, err, "the Secret key has no identity")
	_, err = secrets.ForClone(key, url)
	runFix(t, err, "the Secret key has no known_hosts")
	_, port, _ := net.SplitHostPort(forge.SSHHost)
	if got, err := secrets.ForClone(key, url); err != nil || !bytes.Contains(got.KnownHosts, []byte("]:"+port)) || len(got.Identity) == 0 {
		t.Fatalf("got the hosts %s, %v", got.KnownHosts, err)
	}

	slot := plan.Slot{URL: url, Push: &plan.Push{Credential: key, Sign: plan.SigningKey{SSHKey: "signing"}}}
	if err := os.CopyFS(filepath.Join(secrets.Dir, "signing"), os.DirFS(filepath.Join(secrets.Dir, "key"))); err != nil {
		t.Fatal(err)
	}
	runFix(t, errors.Join(secrets.Check(slot)...), "never signs")
	if problems := secrets.Check(slot); len(problems) > 0 {
		t.Fatal(problems)
	}
	if err := exec.Command("ssh-keygen", "-p", "-a", "1", "-N", "passphrase", "-f", filepath.Join(secrets.Dir, "signing", "identity")).Run(); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(secrets.Check(slot)...); err == nil || !strings.Contains(err.Error(), "signing has a passphrase") {
		t.Errorf("got %v", err)
	}
	locked := plan.Credential{SSHKey: "signing"}
	if _, err := secrets.ForClone(locked, url); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("a locked key gave %v", err)
	}
	if err := os.WriteFile(filepath.Join(secrets.Dir, "signing", "password"), []byte("passphrase\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := secrets.ForClone(locked, url); err != nil || got.Password != "passphrase" {
		t.Errorf("a locked key with its passphrase gave %q, %v", got.Password, err)
	}
}

func TestSecrets_Check_gpgKeys(t *testing.T) {
	secrets := newSecrets(t, nil)
	slot := plan.Slot{Push: &plan.Push{Sign: plan.SigningKey{GPGKey: "signing"}}}
	entity, err := openpgp.NewEntity("Bot", "", "bot@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	check := func(blockType string, write func(io.Writer) error) error {
		var text bytes.Buffer
		armoured, _ := armor.Encode(&text, blockType, nil)
		dir := filepath.Join(secrets.Dir, "signing")
		if err := errors.Join(write(armoured), armoured.Close(), os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "private.asc"), text.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		return errors.Join(secrets.Check(slot)...)
	}
	private := func(w io.Writer) error { return entity.SerializePrivateWithoutSigning(w, nil) }
	if err := check(openpgp.PrivateKeyType, private); err != nil {
		t.Error(err)
	}
	if err := check(openpgp.PublicKeyType, entity.Serialize); !errors.Is(err, gitshelf.ErrInvalid) {
		t.Errorf("a public key gave %v", err)
	}
	if err := entity.EncryptPrivateKeys([]byte("passphrase"), nil); err != nil {
		t.Fatal(err)
	}
	if err := check(openpgp.PrivateKeyType, private); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("a key with a passphrase gave %v", err)
	}
}

func TestSecrets_readsFilesHoweverSaved(t *testing.T) {
	const hosts, authority = "forge.example ssh-ed25519 AAAA", "-----BEGIN CERTIFICATE-----"
	key := string(forgetest.NewKey(t).Private)
	for form := range texttest.Savings("") {
		secrets := newSecrets(t, nil)
		expect.NoError(t, os.MkdirAll(filepath.Join(secrets.Dir, "forge"), 0o700))
		for file, text := range map[string]string{
			"username": "bot\n", "password": "żółw\n", "ca.crt": authority, "identity": key, "known_hosts": hosts,
		} {
			saved := texttest.Savings(text)[form]
			expect.NoError(t, os.WriteFile(filepath.Join(secrets.Dir, "forge", file), []byte(saved), 0o600))
		}
		basic := expect.Value(secrets.ForClone(plan.Credential{BasicAuth: "forge"}, "https://forge.example/a"))(t)
		expect.Equal(t, form, []string{basic.Username, basic.Password, string(basic.CA)}, []string{"bot", "żółw", authority})
		byKey := expect.Value(secrets.ForClone(plan.Credential{SSHKey: "forge"}, "ssh://forge.example/a"))(t)
		expect.Equal(t, form, string(byKey.KnownHosts), hosts)
	}
}

func TestSecrets_saysThatAKeyIsNotUTF8(t *testing.T) {
	secrets := newSecrets(t, nil)
	unmarked := texttest.UTF16(string(forgetest.NewKey(t).Private))[2:]
	expect.NoError(t, os.MkdirAll(filepath.Join(secrets.Dir, "forge"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(secrets.Dir, "forge", "identity"), []byte(unmarked), 0o600))
	_, err := secrets.PublicKey("forge")
	expect.Refused(t, err, gitshelf.ErrInvalid, "not UTF-8")
}
