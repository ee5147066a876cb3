package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/durable"
)

// lastingHelper returns a credential helper that will still be there at the
// next push. Under "go run" this executable will not, so it is copied.
func lastingHelper() (string, error) {
	helper, err := usergit.FindHelper()
	if err != nil || !strings.Contains(helper, "/go-build") {
		return helper, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(helper)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(cache, "gitshelf", "bin", filepath.Base(helper))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return "", err
	}
	return kept, durable.WriteFile(kept, program, 0o700)
}
