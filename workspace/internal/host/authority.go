package host

import (
	"context"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// writeAuthority gives the sandbox the private authority if the server's
// certificate comes from it. Git takes the file in place of the system's
// authorities, so with any other server it would do harm.
func (s site) writeAuthority(ctx context.Context, file string) error {
	if file == "" || !strings.HasPrefix(s.record.Server, "https:") {
		return nil
	}
	certificates, err := privateca.Read(file)
	if err != nil {
		return err
	}
	server, err := url.Parse(s.record.Server)
	if err != nil {
		return err
	}
	target := filepath.Join(s.box.Mounts.Run, caFile)
	switch signed, err := certificates.Signed(ctx, server.Host); {
	case err != nil:
		return refusal.New(gitshelf.ErrUnavailable, "%v", err).Fix("try again once the server answers")
	case !signed:
		return os.RemoveAll(target)
	}
	return durable.WriteFile(target, certificatesOnly(certificates), 0o644)
}

// certificatesOnly drops a private key that shares the file.
func certificatesOnly(text []byte) (kept []byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}
