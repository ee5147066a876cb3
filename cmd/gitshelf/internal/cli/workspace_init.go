package cli

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

//go:embed workspace_init.yaml
var firstConfig []byte

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Write a first gitshelf.yaml",
		Example: "  gitshelf init",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := configPath(cmd)
			err := writeNewFile(path, firstConfig)
			if errors.Is(err, fs.ErrExist) {
				return refusal.New(gitshelf.ErrConflict, "%s already exists", path).Fix("edit it, or name another file with --config FILE")
			}
			if err != nil {
				return err
			}
			p := newPrinter(cmd)
			p.notice("Wrote %s. Read it, then run: gitshelf up", path)
			return p.result(struct {
				File string `json:"file"`
			}{path})
		},
	}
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
