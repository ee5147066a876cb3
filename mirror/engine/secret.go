package engine

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
)

const (
	maxSecretBytes = 16 << 10
	// keyComment ends a public key, and a forge takes it for the title.
	keyComment = "gitshelf-mirror"
)

// Secret is a credential that has been checked. Its zero value is none.
type Secret struct {
	Kind      gitshelf.CredentialKind
	PublicKey string
	Value     gitshelf.MirrorSecret
	// Guessed means that it stood alone before a URL's @, and may be a user's name.
	Guessed bool
}

var errTwoCredentials = refusal.Invalid("more than one credential is given").
	Fix("give one of token, sshKey, generateKey, githubApp and credential; a token in the URL counts as one")

// CheckSecret refuses what cannot work, without repeating it, and makes a key
// if one is asked for.
func CheckSecret(given gitshelf.MirrorSecret) (Secret, error) {
	kinds := 0
	for _, set := range []bool{given.Token != "", given.SSHKey != "", given.GenerateKey, given.GitHubApp != nil} {
		if set {
			kinds++
		}
	}
	switch {
	case kinds > 1:
		return Secret{}, errTwoCredentials
	case given.Token != "":
		return checkToken(given)
	case given.Username != "":
		return Secret{}, refusal.Invalid("a user name goes only with a token").Fix("give the token too, or leave the name out")
	case given.GitHubApp != nil:
		return Secret{Kind: gitshelf.CredentialGitHubApp, Value: given}, checkApp(*given.GitHubApp)
	case given.GenerateKey:
		return generateKey()
	case given.SSHKey != "":
		return checkKey(given.SSHKey)
	}
	return Secret{}, nil
}

func checkToken(given gitshelf.MirrorSecret) (Secret, error) {
	given.Token = strings.TrimSpace(given.Token)
	switch {
	case max(len(given.Token), len(given.Username)) > maxSecretBytes:
		return Secret{}, refusal.Invalid("a token or user name may be %d KiB at most", maxSecretBytes>>10).Fix("give each alone, as the forge shows it")
	case given.Token == "" || strings.ContainsFunc(given.Token, unicode.IsControl):
		return Secret{}, refusal.Invalid("the token is not one line of text").Fix("give the token alone; a private key goes in sshKey (--ssh-key-file)")
	case strings.Contains(given.Username, ":") || strings.ContainsFunc(given.Username, unicode.IsControl):
		return Secret{}, refusal.Invalid("the user name holds a colon or a control character").Fix("give the account's name alone, or leave it out")
	}
	return Secret{Kind: gitshelf.CredentialToken, Value: given}, nil
}

func checkApp(app gitshelf.GitHubApp) error {
	if app.AppID <= 0 || app.InstallationID <= 0 {
		return refusal.Invalid("a GitHub App needs its id and that of its installation").
			Fix("give appId and installationId (--github-app, --github-installation): the numbers on the app's page, and at the end of the installation's URL")
	}
	if !githubapp.IsKey([]byte(app.PrivateKey)) || len(app.PrivateKey) > maxSecretBytes {
		return refusal.Invalid("the GitHub App's key is no RSA private key").Fix("give the .pem file that GitHub made for the app, as privateKey (--github-key-file)")
	}
	if app.APIURL != "" && !forgeapi.IsBase(app.APIURL) {
		return refusal.Invalid("the GitHub App's API is no plain https URL").Fix("give it like https://github.example/api/v3, or leave it out")
	}
	return nil
}

func generateKey() (Secret, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Secret{}, err
	}
	block, err := ssh.MarshalPrivateKey(key, keyComment)
	if err != nil {
		return Secret{}, err
	}
	return checkKey(string(pem.EncodeToMemory(block)))
}

func checkKey(private string) (Secret, error) {
	key, err := ssh.ParsePrivateKey([]byte(private))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return Secret{}, refusal.Invalid("the SSH key has a passphrase").Fix("give a key without one, or have the server make one with generateKey (--generate-key)")
	}
	if err != nil || len(private) > maxSecretBytes {
		return Secret{}, refusal.Invalid("the SSH key is no private key").Fix("give the file without the ending .pub, or have the server make a key with generateKey (--generate-key)")
	}
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))) + " " + keyComment
	return Secret{Kind: gitshelf.CredentialSSHKey, PublicKey: public, Value: gitshelf.MirrorSecret{SSHKey: private}}, nil
}

// Keep puts a secret in the vault, and returns its id, which is "" for none.
func (e *Engine) Keep(ctx context.Context, secret Secret) (string, error) {
	if secret.Kind == "" {
		return "", nil
	}
	encoded, err := json.Marshal(secret.Value)
	if err != nil {
		return "", err
	}
	id := uuid.NewString()
	return id, e.Vault.Put(ctx, id, encoded)
}

// Forget deletes a secret that nothing refers to, even if the caller has left.
func (e *Engine) Forget(ctx context.Context, id string) {
	if id == "" {
		return
	}
	if err := e.Vault.Delete(context.WithoutCancel(ctx), id); err != nil {
		e.Log.Warn("could not delete a secret from the vault", "id", id, "cause", err)
	}
}
