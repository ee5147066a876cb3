package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// issuance makes one token of any kind, and can take it back.
type issuance struct {
	create func(ctx context.Context) (gitshelf.IssuedToken, error)
	revoke func(ctx context.Context, id string) error
	// revokeCommand lacks only the id.
	revokeCommand string
}

func addOutFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("out", "", "replace `FILE` with the token, at mode 0600, and do not print it")
}

// issue prints the new token, or writes it to file unless that is "".
func (s session) issue(ctx context.Context, file string, token issuance) error {
	if file != "" {
		return s.issueInto(ctx, file, token)
	}
	issued, err := token.create(ctx)
	if err != nil {
		return err
	}
	s.notice("Token %s expires at %s.", issued.ID, formatTime(issued.ExpiresAt))
	return s.result(issued, row{issued.Token})
}

func (s session) issueInto(ctx context.Context, file string, token issuance) error {
	target, err := replaceableFile(file)
	if err != nil {
		return err
	}
	issued, err := token.create(ctx)
	if err != nil {
		return err
	}
	if err := durable.WriteFile(target, []byte(issued.Token+"\n"), 0o600); err != nil {
		s.revokeUnused(ctx, token, issued.ID)
		return refusal.Invalid("%v", err).Fix("give --out a file in a folder that exists and that you can write")
	}
	s.notice("Wrote token %s to %s. It expires at %s.", issued.ID, file, formatTime(issued.ExpiresAt))
	return s.result(struct {
		ID        string    `json:"id"`
		File      string    `json:"file"`
		ExpiresAt time.Time `json:"expiresAt"`
	}{issued.ID, file, issued.ExpiresAt})
}

// replaceableFile follows links, and refuses to put a file in a device's place.
func replaceableFile(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return "", refusal.Invalid("%q is not a regular file", path).
			Fix("give --out the path of a file, or leave it out to print the token")
	}
	return filepath.EvalSymlinks(path)
}

// revokeUnused takes back a token that reached nobody, even after an interrupt.
func (s session) revokeUnused(ctx context.Context, token issuance, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if token.revoke(ctx, id) != nil {
		s.notice("Token %s is still live. To revoke it: %s %[1]s", id, token.revokeCommand)
	}
}

func (s session) showRevoked(id string) error {
	s.notice("Revoked token %s.", id)
	return s.result(struct {
		Revoked string `json:"revoked"`
	}{id})
}

func tokenState(expiresAt, revokedAt time.Time) string {
	switch {
	case !revokedAt.IsZero():
		return "revoked"
	case time.Now().After(expiresAt):
		return "expired"
	}
	return "live"
}
