package usergit

import "context"

// InstallLFS says how to get git-lfs.
const InstallLFS = "install git-lfs (apt install git-lfs, or brew install git-lfs)"

// HasLFS reports whether git finds git-lfs.
func (g Git) HasLFS(ctx context.Context) bool {
	_, ok := g.Ask(ctx, "lfs", "version")
	return ok
}
