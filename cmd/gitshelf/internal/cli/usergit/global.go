package usergit

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// InstallLogin makes the login's helper the only one for server in the user's
// global config. Helpers that the user had set for server stay, switched off.
func (g Git) InstallLogin(ctx context.Context, server *url.URL, logins login.Store) error {
	self, err := Lasting(Self)
	if err != nil {
		return err
	}
	values := withoutLoginHelper(g.globalValues(ctx, shelfclone.HelperKey(server)))
	for _, setting := range loginSettings(server, self, logins) {
		values = append(values, setting.Value)
	}
	return g.setGlobal(ctx, shelfclone.HelperKey(server), values)
}

// InstallTrust gives git the CA file that server needs, and returns it, unless
// there is none or the user had set it already.
func (g Git) InstallTrust(ctx context.Context, server *url.URL, roots trust.Roots) (added string, err error) {
	file, err := roots.FileFor(ctx, server)
	if err != nil {
		return "", refusal.Failure("%w", err).Fix("run gitshelf login again once the server answers")
	}
	values := g.globalValues(ctx, shelfclone.CAKey(server))
	if file == "" || len(values) > 0 && values[len(values)-1] == file {
		return "", nil
	}
	_, err = g.Run(ctx, "config", "--global", "--add", "--", shelfclone.CAKey(server), file)
	return file, err
}

// UninstallLogin takes out of the global config what was added for saved, and nothing else.
func (g Git) UninstallLogin(ctx context.Context, saved login.Login) error {
	server := saved.Address()
	helpers := g.globalValues(ctx, shelfclone.HelperKey(server))
	if others := withoutLoginHelper(helpers); len(others) < len(helpers) {
		if err := g.setGlobal(ctx, shelfclone.HelperKey(server), others); err != nil {
			return err
		}
	}
	if saved.GitCAFile == "" || !slices.Contains(g.globalValues(ctx, shelfclone.CAKey(server)), saved.GitCAFile) {
		return nil
	}
	_, err := g.Run(ctx, "config", "--global", "--fixed-value", "--unset-all", "--", shelfclone.CAKey(server), saved.GitCAFile)
	return err
}

// withoutLoginHelper drops the helper together with the empty value before it.
func withoutLoginHelper(values []string) []string {
	var others []string
	for _, value := range values {
		if !strings.Contains(value, " "+login.HelperCommand+" ") {
			others = append(others, value)
		} else if last := len(others) - 1; last >= 0 && others[last] == "" {
			others = others[:last]
		}
	}
	return others
}

func (g Git) globalValues(ctx context.Context, key string) []string {
	listing, found := g.Ask(ctx, "config", "--global", "--null", "--get-all", "--", key)
	if !found {
		return nil
	}
	return strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00")
}

// setGlobal writes key afresh, which moves it to the end of the file: an empty
// helper drops only the helpers that come before it.
func (g Git) setGlobal(ctx context.Context, key string, values []string) error {
	if len(g.globalValues(ctx, key)) > 0 {
		if _, err := g.Run(ctx, "config", "--global", "--unset-all", "--", key); err != nil {
			return err
		}
	}
	for _, value := range values {
		if _, err := g.Run(ctx, "config", "--global", "--add", "--", key, value); err != nil {
			return err
		}
	}
	return nil
}
