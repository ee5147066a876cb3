package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// sparseness is how a sparse checkout is narrowed. Its agent may have widened it, and worked there.
type sparseness struct {
	Cone     bool   `json:"cone"`
	Patterns []byte `json:"patterns"`
}

func (t *Tree) patternsFile() string { return filepath.Join(t.GitDir, "info", "sparse-checkout") }

// sparseness returns nil for a whole checkout.
func (t *Tree) sparseness(ctx context.Context) (*sparseness, error) {
	isSet := func(key string) bool { return t.Ask(ctx, "config", "--type=bool", key) == "true" }
	patterns, err := os.ReadFile(t.patternsFile())
	if errors.Is(err, fs.ErrNotExist) || !isSet("core.sparseCheckout") {
		return nil, nil
	}
	return &sparseness{Cone: isSet("core.sparseCheckoutCone"), Patterns: patterns}, err
}

func (p *capturer) saveSparseness(ctx context.Context) (err error) {
	p.Sparse, err = p.sparseness(ctx)
	return err
}

func (r *restorer) restoreSparseness(ctx context.Context) error {
	now, err := r.sparseness(ctx)
	switch {
	case err != nil || now == nil && r.Sparse == nil:
		return err
	case r.Sparse == nil:
		return r.Run(ctx, "sparse-checkout", "disable")
	}
	mode := "--no-cone"
	if r.Sparse.Cone {
		mode = "--cone"
	}
	if err := r.Run(ctx, "sparse-checkout", "init", mode); err != nil {
		return err
	}
	return os.WriteFile(r.patternsFile(), r.Sparse.Patterns, 0o666)
}

// restoreOutliers writes the changed files that the patterns leave out.
func (r *restorer) restoreOutliers(ctx context.Context) error {
	if r.Sparse == nil {
		return nil
	}
	changed, err := r.Records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", r.Stages[0], r.id)
	if err != nil {
		return err
	}
	return r.Given(JoinRecords(changed)).Run(ctx, "checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
}
