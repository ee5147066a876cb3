package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestLoad_onlyTheConfigLetsServicesIn(t *testing.T) {
	load := func(definition, packaged string) (Config, error) {
		dir := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "package.yaml"), []byte(packaged), 0o600))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "gitshelf.yaml"), []byte("workspaces: {fix: "+definition+"}"), 0o600))
		return Load(filepath.Join(dir, "gitshelf.yaml"))
	}
	config := expect.Value(load("{use: ./package.yaml, services: [acme]}", "command: work"))(t)
	expect.Equal(t, "the services", config.Workspaces["fix"].Services, []string{"acme"})

	_, err := load("{use: ./package.yaml}", "services: [zeta]")
	expect.Refused(t, err, gitshelf.ErrInvalid, "cannot set services")
	for _, wrong := range []string{"acme/app", `"*"`, gitshelf.ServiceTokenPrefix + "pasted0123456789pasted0123456789pasted"} {
		_, err := load("{services: ["+wrong+"]}", "")
		expect.Refused(t, err, gitshelf.ErrInvalid, "no organisation's name")
		expect.Lacks(t, fmt.Sprint(err), "pasted")
	}
}
