// Package remote finds the server that a command is meant for, and the token
// that may be sent to it.
package remote

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

const tokenVariable = "GITSHELF_TOKEN"

// Flags are what the command line says of the server.
type Flags struct {
	URL, TokenFile, Data string
}

// Token is one of: a secret, the absolute path of a file that holds one, or the
// store that has a login for the server.
type Token struct {
	Secret, File string
	Logins       login.Store
}

// IsLogin reports whether the token comes from a saved login.
func (t Token) IsLogin() bool { return t.Logins != login.Store{} }

// Server is a server with the means to use it.
type Server struct {
	*client.Client
	URL   *url.URL
	Token Token
	Trust trust.Roots
}

// Find follows the flags, then the variables, then the current login, then the
// default data folder.
func Find(flags Flags) (*Server, error) {
	address, err := flags.address()
	if err != nil {
		return nil, err
	}
	return connect(address, flags)
}

// At is Find for a server that a clone URL names. A token that was given for
// another server is not sent to it.
func At(address *url.URL, flags Flags) (*Server, error) {
	configured, err := credential.ParseServerURL(cmp.Or(flags.URL, os.Getenv(credential.URLVariable)))
	if err == nil && !credential.SameServer(configured, address) && flags.TokenFile == "" && flags.givenToken() != (Token{}) {
		return nil, refusal.Invalid("the token in the environment is for %s, not %s", configured, address).
			Fix("pass --token-file FILE with a token for %s", address)
	}
	return connect(address, flags)
}

func (f Flags) address() (*url.URL, error) {
	raw := cmp.Or(f.URL, os.Getenv(credential.URLVariable))
	if raw == "" {
		return f.defaultAddress()
	}
	address, err := ParseURL(raw)
	if err != nil || f.URL != "" || f.Data == "" {
		return address, err
	}
	if local, err := f.folderAddress(); err != nil || !credential.SameServer(local, address) {
		return nil, refusal.Invalid("--data and %s name different servers", credential.URLVariable).
			Fix("leave out --data, or unset %s", credential.URLVariable)
	}
	return address, nil
}

func (f Flags) defaultAddress() (*url.URL, error) {
	if f.namesFolder() {
		return f.folderAddress()
	}
	_, logins, err := savedLogins()
	switch {
	case err != nil:
		return nil, err
	case len(logins) > 0:
		return logins[0].Address(), nil
	}
	return f.folderAddress()
}

// savedLogins finds none for a user without a home, as in many containers.
func savedLogins() (login.Store, login.Logins, error) {
	store, err := login.UserStore()
	if err != nil {
		return store, nil, nil
	}
	logins, err := store.Read()
	return store, logins, err
}

// ParseURL checks the URL of a server, or of a project on it.
func ParseURL(raw string) (*url.URL, error) {
	address, err := credential.ParseServerURL(raw)
	if err != nil {
		return nil, refusal.Invalid("%v", err).
			Fix("give it as https://HOST[:PORT], and the token in %s or --token-file FILE", tokenVariable)
	}
	return address, nil
}

func (f Flags) givenToken() Token {
	if secret := os.Getenv(tokenVariable); secret != "" && f.TokenFile == "" {
		return Token{Secret: secret}
	}
	return Token{File: cmp.Or(f.TokenFile, os.Getenv(credential.TokenFileVariable))}
}

// token also returns the CA file that the server's login was made with.
func (f Flags) token(address *url.URL) (token Token, caFile string, err error) {
	store, logins, unreadable := savedLogins()
	saved, loggedIn := logins.Find(address)
	if given := f.givenToken(); given != (Token{}) {
		return given, saved.CAFile, nil
	}
	token, err = f.folderToken(address)
	switch {
	case err == nil && f.namesFolder():
		return token, saved.CAFile, nil
	case loggedIn:
		return Token{Logins: store}, saved.CAFile, nil
	}
	return token, "", cmp.Or(unreadable, err)
}

func connect(address *url.URL, flags Flags) (*Server, error) {
	token, caFile, err := flags.token(address)
	if err == nil && token.File != "" {
		token.File, err = filepath.Abs(token.File)
	}
	if err != nil {
		return nil, err
	}
	roots, err := trust.Load(trust.Configured(), caFile)
	if err != nil {
		return nil, err
	}
	config := client.Config{URL: address.String(), Token: token.Secret, TokenFile: token.File, HTTPClient: roots.HTTPClient()}
	if token.IsLogin() {
		config.TokenFunc = func(ctx context.Context) (string, error) { return token.Logins.Token(ctx, address) }
	}
	api, err := client.New(config)
	if err != nil {
		return nil, err
	}
	return &Server{Client: api, URL: address, Token: token, Trust: roots}, nil
}

// Explain gives the refusal of a login's token the fix that suits a login.
func (s *Server) Explain(err error) error {
	if s.Token.IsLogin() {
		return login.Explain(err, s.URL)
	}
	return err
}

// CloneURL is a project's address on this server. The server's own idea of it
// may be a name that the token is not meant for.
func (s *Server) CloneURL(project gitshelf.Project) string {
	return s.URL.JoinPath(project.Name + ".git").String()
}

// Address lets another process use a server as this one does. It may hold a secret.
type Address struct {
	URL     string
	Token   Token
	CAFiles []string
}

// Address returns what Connect needs.
func (s *Server) Address() *Address {
	return &Address{URL: s.URL.String(), Token: s.Token, CAFiles: s.Trust.Files()}
}

// Connect reads no flag or variable. A login goes on being refreshed.
func (a Address) Connect() (*client.Client, error) {
	address, err := ParseURL(a.URL)
	if err != nil {
		return nil, err
	}
	roots, err := trust.Load(a.CAFiles...)
	if err != nil {
		return nil, err
	}
	config := client.Config{URL: a.URL, Token: a.Token.Secret, TokenFile: a.Token.File, HTTPClient: roots.HTTPClient()}
	if a.Token.IsLogin() {
		config.TokenFunc = func(ctx context.Context) (string, error) { return a.Token.Logins.Token(ctx, address) }
	}
	return client.New(config)
}
