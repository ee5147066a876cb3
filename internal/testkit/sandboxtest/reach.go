package sandboxtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/shell"
)

// noCredentialIsWithinReach looks where the host keeps each one, knowing the path.
func noCredentialIsWithinReach(w *world) {
	w.writeSecret("deploy-key", "identity", []byte("a forge's key"))
	w.create("fix", "neighbour")
	w.create("fix", "curious")
	// The command that runs an exec has the forge's token among its variables.
	holder := exec.CommandContext(w.t.Context(), "sleep", "600")
	holder.Env = []string{"GIT_TOKEN=" + w.forge.WriteToken}
	w.check(holder.Start())
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	inData := filepath.Join(w.t.TempDir(), "admin.token")
	w.check(os.WriteFile(inData, []byte("the admin's token"), 0o644))

	var folders []string
	for _, folder := range []string{w.config.SecretsDir, filepath.Dir(inData), w.options.StateDir} {
		folders = append(folders, shell.Quote(folder))
	}
	seen := w.sh("curious", `cat /proc/[0-9]*/environ "$GITSHELF_TOKEN_FILE" 2>/dev/null || true
		find `+strings.Join(folders, " ")+` -type f -size -64k -exec cat {} + 2>/dev/null || true`)
	w.contains(seen, "GITSHELF_SANDBOX=curious", w.token("curious"))
	for name, secret := range map[string]string{
		"the forge's token": w.forge.WriteToken, "a Secret": "a forge's key", "the admin's token": "the admin's token",
		"its neighbour's token": w.token("neighbour"), "its neighbour's processes": "GITSHELF_SANDBOX=neighbour",
	} {
		if strings.Contains(seen, secret) {
			w.t.Errorf("the agent reads %s", name)
		}
	}
}
