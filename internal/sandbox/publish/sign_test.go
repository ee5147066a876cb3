package publish_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const withMerge = `save a 1; git checkout -qb side; save b 2; git checkout -q $BRANCH; git merge -q --no-ff -m Merge side`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) read(path string) []byte {
	content, err := os.ReadFile(path)
	check(w.t, err)
	return content
}

// verify has git check each commit that the branch adds, with settings that trust the key.
func (w *world) verify(settings string, count int) {
	w.t.Helper()
	output := w.In(w.repo.Dir, settings+` verify-commit $(git rev-list main..$BRANCH)`)
	if strings.Count(output, "Good ") != count {
		w.t.Errorf("want %d good signatures:\n%s", count, output)
	}
	w.expect("people", w.log("%an, %cn <%ce>")+"\n", strings.Repeat("Test Author, Test Bot <bot@example.com>\n", count))
}

func (w *world) trustingSSH(public []byte) string {
	return "git -c gpg.ssh.allowedSignersFile=" + shell.Quote(w.file("signers", append([]byte(bot.Email+" "), public...)))
}

func TestPublish_signsWithSSH(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	for _, kind := range []string{"ed25519", "ecdsa", "rsa -b 2048"} {
		t.Run(kind, func(t *testing.T) {
			if kind != "ed25519" {
				testbed.Slow(t)
			}
			w, dir := newWorld(t, signed), t.TempDir()
			w.In(dir, `ssh-keygen -q -N '' -f identity -t `+kind)
			w.job.SSHSigningKey = w.read(dir + "/identity")
			w.Run(withMerge)
			w.advances()
			w.verify(w.trustingSSH(w.read(dir+"/identity.pub")), 3)
			w.expect("merges", w.repo.Git("log", "--merges", "--format=%s", branch), "Merge")
		})
	}
}

// gpgHome returns a folder for gpg, and a script's start that selects it.
func (w *world) gpgHome() (dir, use string) {
	testbed.Need(w.t, "gpg")
	// The agent's socket needs a short path.
	dir, err := os.MkdirTemp("", "gpg")
	check(w.t, err)
	use = "export GNUPGHOME=" + shell.Quote(dir) + "; "
	w.t.Cleanup(func() { w.In(dir, use+`gpgconf --kill all; cd /; rm -rf "$GNUPGHOME"`) })
	return dir, use
}

func TestPublish_signsWithGPG(t *testing.T) {
	for _, kind := range []string{"ed25519", "nistp384", "rsa2048"} {
		t.Run(kind, func(t *testing.T) {
			if kind != "ed25519" {
				testbed.Slow(t)
			}
			w := newWorld(t, plain)
			home, use := w.gpgHome()
			w.In(home, use+`gpg --batch --passphrase '' --quick-generate-key bot@example.com `+kind+` sign
				gpg --armor --export-secret-keys >private.asc`)
			w.job.GPGSigningKey = w.read(home + "/private.asc")
			w.Run(withMerge)
			w.advances()
			w.verify(use+"git", 3)
		})
	}
}

func TestPublish_signedCopyKeepsTheTextAndDropsSignatures(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	w := newWorld(t, signed)
	release := w.repo.Commit("release", forgetest.Files{"r": "1"})
	w.fetch()
	own, tree, _ := strings.Cut(w.Run(`save a 1; git rev-parse HEAD HEAD^{tree}`), "\n")
	tag := func(object string) string {
		return "mergetag object " + object + "\n type commit\n tag v1\n tagger T <t@example.com> 1 +0000\n \n Tag\n"
	}
	const author, message = "author Andr\xe9  <a@example.com> 1700000000 -0930\n", "\n\n# caf\xe9  \r\n\n\ngpgsig no header\nno end of line"
	object := "tree " + tree + "\nparent " + own + "\nparent " + release + "\n" + author +
		"committer Agent <agent@example.com> 1700000000 +0000\nencoding ISO-8859-1\n" + tag(own) + tag(release) +
		"gpgsig stale\n stale\ngpgsig-sha256 stale\ncommitter Stale <stale@example.com> 1 +0000\n" + message
	w.Run(`git reset -q --hard $(git hash-object -w -t commit ` + shell.Quote(w.file("commit", []byte(object))) + `)`)
	w.advances()

	got := w.repo.Git("cat-file", "commit", branch)
	if !strings.Contains(got, "\nparent "+release+"\n"+author+"committer Test Bot") || !strings.HasSuffix(got, "-----\n"+message) ||
		!strings.Contains(got, "\nencoding ISO-8859-1\n"+tag(release)+"gpgsig ") || strings.Contains(got, "stale") {
		t.Errorf("the copy is:\n%s", got)
	}
	w.In(w.repo.Dir, w.trustingSSH(w.signKey.Public)+` verify-commit $BRANCH`)
}

func TestPublish_squash(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	w := newWorld(t, signed)
	w.job.Squash = true
	w.Run(withMerge)
	if result := w.advances(); !strings.HasPrefix(result.String(), "pushed 1 squashed signed commit to "+branch) {
		t.Errorf("result: %s", result)
	}
	w.expect("message", w.log("%B"), "Write 1\n\nWrite 2")

	w.job.Message = "Do it all\n\nAnd say why."
	w.Run(`save a 3; save a 4`)
	w.advances()
	w.expect("message", w.repo.Git("log", "-1", "--format=%B", branch), w.job.Message)
	w.verify(w.trustingSSH(w.signKey.Public), 2)

	w.Run(`save a 5; save a 4`)
	w.nothingNew()
}

// inSecret runs a fix's commands in a folder that holds the key, and returns the key after them.
func (w *world) inSecret(name string, key []byte, start, fix string) []byte {
	w.t.Helper()
	path := w.file(name, key)
	_, commands, _ := strings.Cut(fix, "\n")
	w.In(filepath.Dir(path), start+commands)
	return w.read(path)
}

func TestPublish_refusesAnSSHKeyThatCannotSign(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	w := newWorld(t, signed)
	_, key, _ := ed25519.GenerateKey(nil)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open"))
	check(t, err)
	typing := "export SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=" + shell.Quote(w.file("askpass", []byte("#!/bin/sh\necho open\n"))) + "; "

	w.job.SSHSigningKey = pem.EncodeToMemory(locked)
	w.job.SSHSigningKey = w.inSecret("identity", w.job.SSHSigningKey, typing, w.refused(w.Slot, gitshelf.ErrRefused, "has a passphrase"))
	w.Run(`save a 1`)
	w.advances()

	w.job.SSHSigningKey = w.signKey.Public
	w.job.SSHSigningKey = w.inSecret("identity", w.job.SSHSigningKey, "", w.refused(w.Slot, gitshelf.ErrInvalid, "not a private key"))
	w.nothingNew()

	w.job.Credential.Identity = w.job.SSHSigningKey
	w.job.SSHSigningKey = w.inSecret("identity", nil, "rm identity; ", w.refused(w.Slot, gitshelf.ErrRefused, "never used to sign"))
	w.nothingNew()
}

func armoured(t *testing.T, kind string, write func(*bytes.Buffer) error) []byte {
	var packets, text bytes.Buffer
	check(t, write(&packets))
	encoder, err := armor.Encode(&text, kind, nil)
	check(t, err)
	_, err = packets.WriteTo(encoder)
	check(t, err)
	check(t, encoder.Close())
	return text.Bytes()
}

func TestPublish_refusesAGPGKeyThatCannotSign(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	entity, err := openpgp.NewEntity(bot.Name, "", bot.Email, &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(t, err)
	entity.Subkeys = nil
	check(t, entity.EncryptPrivateKeys([]byte("open"), nil))
	locked := armoured(t, openpgp.PrivateKeyType, func(b *bytes.Buffer) error { return entity.SerializePrivateWithoutSigning(b, nil) })

	w.job.GPGSigningKey = w.signKey.Private
	w.refused(w.Slot, gitshelf.ErrInvalid, "not one armoured key")
	w.job.GPGSigningKey = armoured(t, openpgp.PublicKeyType, func(b *bytes.Buffer) error { return entity.Serialize(b) })
	public := w.refused(w.Slot, gitshelf.ErrInvalid, "lacks its private half")
	w.job.GPGSigningKey = locked
	passphrase := w.refused(w.Slot, gitshelf.ErrRefused, "has a passphrase")

	// This pinentry types the passphrase, and nothing when it is asked for a new one.
	pinentry := w.file("pinentry", []byte(`#!/bin/sh
echo OK
while read -r line; do
	case $line in SETDESC*new*) pin= ;; SETDESC*) pin="D open" ;; GETPIN) [ -z "$pin" ] || echo "$pin" ;; esac
	echo OK
done
`))
	home, use := w.gpgHome()
	w.In(home, use+"echo pinentry-program "+shell.Quote(pinentry)+" >gpg-agent.conf; echo no-tty >gpg.conf; gpg --batch --import "+shell.Quote(w.file("key", locked)))
	for _, fix := range []string{passphrase, public} {
		w.job.GPGSigningKey = w.inSecret("private.asc", nil, use, fix)
		w.Run(`git commit -q --allow-empty -m More`)
		w.advances()
	}
	w.verify(use+"git", 2)
}

func TestPublish_refusesABadJob(t *testing.T) {
	w := newWorld(t, signed)
	good := w.job
	w.job.Committer.Name = "Bot\nparent x"
	w.refused(w.Slot, gitshelf.ErrInvalid, "cannot be a committer")
	w.job = good
	w.job.Message = "One message"
	w.refused(w.Slot, gitshelf.ErrInvalid, "is not squashed")
	w.job = good
	w.job.Branch = "a:refs/heads/main"
	w.refused(w.Slot, gitshelf.ErrInvalid, "not a branch's name")
	w.job = good
	w.job.Base = "main\nHEAD"
	w.refused(w.Slot, gitshelf.ErrInvalid, "not a ref")
	w.job = good
	w.job.GPGSigningKey = []byte("key")
	w.refused(w.Slot, gitshelf.ErrInvalid, "two keys")
	if w.forge.Requests() > 0 {
		t.Error("the forge was asked")
	}
}
