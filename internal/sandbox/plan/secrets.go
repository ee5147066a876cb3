package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// The files of a Secret. Those for cloning have Flux's names.
const (
	usernameFile   = "username"
	passwordFile   = "password"
	authorityFile  = "ca.crt"
	identityFile   = "identity"
	publicFile     = "identity.pub"
	knownHostsFile = "known_hosts"
	gpgFile        = "private.asc"
)

const gpgExport = "gpg --armor --export-secret-keys KEY"

var secretName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)

// IsSecretName reports whether name can name a Secret on every executor.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// Secrets finds what a plan names. Each call reads afresh, so a mended secret
// is used at once. An absent one is a gitshelf.ErrNotFound.
type Secrets struct {
	// Dir holds a folder of files for each Secret.
	Dir    string
	Getenv func(string) string
	// Elsewhere, unless nil, returns the keys of a Secret that count where its
	// folder lacks them, or nil.
	Elsewhere func(name string) (map[string][]byte, error)
}

// ForClone returns what opens url for reading. An unset token variable is anonymous.
func (s Secrets) ForClone(c Credential, url string) (forge.Credential, error) {
	switch {
	case c.SSHKey != "":
		return s.sshKey(c.SSHKey, url)
	case c.BasicAuth != "":
		return s.basicAuth(c.BasicAuth)
	case c.GitHubApp != "":
		return s.githubApp(c.GitHubApp)
	case c.Token != "":
		return forge.Credential{Username: c.Username, Password: strings.TrimSpace(s.Getenv(c.Token))}, nil
	}
	return forge.Credential{}, nil
}

// ForPush is like ForClone, but refuses an unset token variable.
func (s Secrets) ForPush(c Credential, url string) (forge.Credential, error) {
	found, err := s.ForClone(c, url)
	if err == nil && c.Token != "" && found.Password == "" {
		return found, refusal.New(gitshelf.ErrRefused, "the variable %s is not set, and a push to %s needs its token", c.Token, url).
			Fix("export %s=TOKEN", c.Token)
	}
	return found, err
}

// DownloadFence covers a slot's LFS stores with the entries' clone credentials.
func (s Secrets) DownloadFence(slot Slot) lfsstore.Fence {
	return storeFence(slot, func(e Entry, store repourl.URL) (forge.Credential, error) {
		return s.ForClone(e.Clone.For(store.Scheme), store.String())
	})
}

// UploadFence covers them with what a push spends.
func (s Secrets) UploadFence(slot Slot) lfsstore.Fence {
	return storeFence(slot, func(e Entry, store repourl.URL) (forge.Credential, error) {
		return s.ForPush(e.Push.For(store.Scheme), store.String())
	})
}

func storeFence(slot Slot, read func(Entry, repourl.URL) (forge.Credential, error)) (fence lfsstore.Fence) {
	for _, e := range slot.Fence {
		fence = append(fence, lfsstore.Entry{Match: e.Match, Credential: func(store repourl.URL) (forge.Credential, error) { return read(e, store) }})
	}
	return fence
}

// SigningKey returns an SSH private key or an armoured OpenPGP one, and nil for
// the zero value.
func (s Secrets) SigningKey(key SigningKey) ([]byte, error) {
	switch {
	case key.SSHKey != "":
		return s.read(key.SSHKey, identityFile, s.keygen(key.SSHKey))
	case key.GPGKey != "":
		return s.read(key.GPGKey, gpgFile, s.filling(key.GPGKey, gpgFile, gpgExport))
	}
	return nil, nil
}

// Files returns the keys of a Secret with their contents.
func (s Secrets) Files(name string) (map[string][]byte, error) {
	if err := checkSecretName(name); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(s.Dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	}
	files := map[string][]byte{}
	if s.Elsewhere != nil {
		found, err := s.Elsewhere(name)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, found)
	}
	for _, entry := range entries {
		path := filepath.Join(s.Dir, name, entry.Name())
		// Stat follows the links that a mounted Kubernetes Secret is made of.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			continue
		}
		if files[entry.Name()], err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("read the Secret %s: %w", name, err)
		}
	}
	if len(files) == 0 {
		return nil, refusal.New(gitshelf.ErrNotFound, "the Secret %s is absent", name).
			Fix("give it a file for each key:\n  %s", s.filling(name, "KEY", "printf %s VALUE"))
	}
	return files, nil
}

func (s Secrets) basicAuth(name string) (forge.Credential, error) {
	password, err := s.read(name, passwordFile, s.filling(name, passwordFile, "printf %s TOKEN"))
	if err != nil {
		return forge.Credential{}, err
	}
	files, err := s.Files(name)
	authority := textfile.UTF8(files[authorityFile])
	return forge.Credential{Username: line(files[usernameFile]), Password: line(password), CA: authority}, err
}

func (s Secrets) githubApp(name string) (forge.Credential, error) {
	fix := fmt.Sprintf("give it the app's key, its id, and the number at the end of the installation's URL:\n  %s\n  %s\n  %s",
		s.filling(name, githubapp.PrivateKeyKey, "cat APP.pem"), s.filling(name, githubapp.IDKey, "printf %s APP_ID"),
		s.filling(name, githubapp.InstallationKey, "printf %s INSTALLATION_ID"))
	if _, err := s.read(name, githubapp.PrivateKeyKey, fix); err != nil {
		return forge.Credential{}, err
	}
	files, err := s.Files(name)
	if err != nil {
		return forge.Credential{}, err
	}
	app, err := githubapp.FromSecret(name, files)
	return forge.Credential{GitHubApp: app, CA: textfile.UTF8(files[authorityFile])}, err
}

// line decodes a value, and drops the line ending that an editor or echo adds.
func line(content []byte) string { return strings.TrimRight(string(textfile.UTF8(content)), "\r\n") }

func (s Secrets) read(name, file, fix string) ([]byte, error) {
	if err := checkSecretName(name); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(s.Dir, name, file))
	if errors.Is(err, fs.ErrNotExist) && s.Elsewhere != nil {
		var found map[string][]byte
		found, err = s.Elsewhere(name)
		data = found[file]
	}
	data = textfile.UTF8(data)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	case strings.TrimSpace(string(data)) == "":
		return nil, refusal.New(gitshelf.ErrNotFound, "the Secret %s has no %s in %s", name, file, filepath.Join(s.Dir, name)).
			Fix("%s", fix)
	}
	return data, nil
}

// filling returns the shell line that stores what command prints.
func (s Secrets) filling(name, file, command string) string {
	return fmt.Sprintf("(umask 077 && mkdir -p %s && %s > %s)", shell.Quote(filepath.Join(s.Dir, name)), command, s.quoted(name, file))
}

func (s Secrets) quoted(name, file string) string {
	return shell.Quote(filepath.Join(s.Dir, name, file))
}

func checkSecretName(name string) error {
	if IsSecretName(name) {
		return nil
	}
	return refusal.Invalid("that is no Secret's name").Fix("use lower-case letters, digits, '-' and '.', such as acme-deploy-key")
}
