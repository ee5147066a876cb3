package remote

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

const (
	adminTokenVariable = "GITSHELF_ADMIN_TOKEN"
	dataVariable       = "GITSHELF_DATA"
)

// namesFolder reports whether the user chose a data folder, which then wins over a login.
func (f Flags) namesFolder() bool { return f.Data != "" || os.Getenv(dataVariable) != "" }

func (f Flags) folder() (string, error) {
	if f.Data != "" {
		return f.Data, nil
	}
	return datadir.Default()
}

// folderAddress returns the URL of the server that runs on the data folder.
func (f Flags) folderAddress() (*url.URL, error) {
	dir, err := f.folder()
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(dir, datadir.URLFile))
	if errors.Is(err, fs.ErrNotExist) || abandoned(dir) {
		return nil, refusal.New(gitshelf.ErrUnavailable, "no server is running on the data folder %q", dir).
			Fix("start one with gitshelf serve, pass its folder as --data DIR, run gitshelf login URL, or set %s and %s", credential.URLVariable, tokenVariable)
	}
	var address *url.URL
	if err == nil {
		address, err = credential.ParseServerURL(string(content))
	}
	if err != nil {
		return nil, refusal.Invalid("find the server of the data folder %q: %v", dir, err).
			Fix("run as the user who runs the server, or set %s and %s", credential.URLVariable, tokenVariable)
	}
	return address, nil
}

// abandoned reports that no server holds the folder. One that was killed leaves
// its URL behind, and another program may have the port by now.
func abandoned(dir string) bool {
	held, err := filelock.IsHeld(filepath.Join(dir, datadir.LockFile))
	return !held && err == nil
}

// folderToken returns the folder's admin token if address is the folder's own server.
func (f Flags) folderToken(address *url.URL) (Token, error) {
	missing := refusal.New(gitshelf.ErrUnauthenticated, "no token for %s", address).
		Fix("set %s, pass --token-file FILE, or run %s", tokenVariable, login.Command(address))
	if own, err := f.folderAddress(); err != nil || !credential.SameServer(own, address) {
		return Token{}, missing
	}
	// A server that was given its admin token writes no file.
	if secret := os.Getenv(adminTokenVariable); secret != "" {
		return Token{Secret: secret}, nil
	}
	dir, err := f.folder()
	if err != nil {
		return Token{}, err
	}
	file := filepath.Join(dir, datadir.AdminTokenFile)
	if _, err := os.Stat(file); err != nil {
		return Token{}, missing
	}
	return Token{File: file}, nil
}
