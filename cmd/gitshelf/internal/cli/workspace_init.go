package cli

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

//go:embed workspace_init.yaml
var firstConfig string

// defaultForge is the host that firstConfig names.
const defaultForge = "github.com"

func initCommand() *cobra.Command {
	var host string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first gitshelf.yaml",
		Long: `Write a first gitshelf.yaml. Its credentials go to one host: that of --host, else
that of this checkout's origin, else ` + defaultForge + `.`,
		Example: "  gitshelf init\n  gitshelf init --host git.example",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("host") {
				host = originHost(cmd.Context())
			}
			match, err := repourl.ParsePrefix(host)
			if err != nil || match == repourl.Any || strings.HasPrefix(string(match), "/") {
				return refusal.Invalid("%.200q is no host", repourl.Redact(host)).Fix("give your forge's, as in --host git.example or --host git.example:8443")
			}
			return writeFirstConfig(cmd, match)
		},
	}
	cmd.Flags().StringVar(&host, "host", "", "the `HOST` of your forge, which alone gets the credentials")
	return cmd
}

// originHost falls back to defaultForge outside a checkout, or for an origin on this disk.
func originHost(ctx context.Context) string {
	origin, _ := usergit.New(io.Discard).Ask(ctx, "remote", "get-url", "origin")
	u, err := repourl.Parse(origin)
	if err != nil || u.Scheme == repourl.Local {
		return defaultForge
	}
	host, _, _ := strings.Cut(u.Identity(), "/")
	return host
}

func writeFirstConfig(cmd *cobra.Command, match repourl.Prefix) error {
	path := configPath(cmd)
	err := writeNewFile(path, []byte(strings.Replace(firstConfig, strconv.Quote(defaultForge), strconv.Quote(string(match)), 1)))
	if errors.Is(err, fs.ErrExist) {
		return refusal.New(gitshelf.ErrConflict, "%s already exists", path).Fix("edit it, or name another file with --config FILE")
	}
	if err != nil {
		return err
	}
	p := newPrinter(cmd)
	p.notice("Wrote %s, for repositories on %s. Read it, then run: gitshelf up", path, match)
	return p.result(struct {
		File  string `json:"file"`
		Match string `json:"match"`
	}{path, string(match)})
}

func writeNewFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
