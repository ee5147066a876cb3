package mount

import (
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// The variables by which git-lfs is told to go without objects.
const (
	skipVariable     = "GIT_LFS_SKIP_SMUDGE"
	optionalVariable = "GIT_LFS_SKIP_DOWNLOAD_ERRORS"
)

// LFSVariables bear on what a checkout needs.
var LFSVariables = []string{skipVariable, optionalVariable}

// Checkout says which files of a commit a sandbox needs.
type Checkout struct {
	// Sparse lists the folders of a sparse checkout, or is nil.
	Sparse []string `json:"sparse,omitempty"`
	// SkipLFS leaves all LFS files as pointers, and OptionalLFS those whose objects cannot be had.
	SkipLFS     bool `json:"skipLfs,omitempty"`
	OptionalLFS bool `json:"optionalLfs,omitempty"`
}

// NewCheckout reads a sandbox's NAME=VALUE pairs as git-lfs will.
func NewCheckout(sparse, env []string) Checkout {
	c := Checkout{Sparse: sparse}
	for _, pair := range env {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case skipVariable:
			c.SkipLFS = lfspointer.IsOn(value)
		case optionalVariable:
			c.OptionalLFS = lfspointer.IsOn(value)
		}
	}
	return c
}

// Has reports whether a file is checked out. Beside its folders, a sparse
// checkout has the files of each folder on the way to them.
func (c Checkout) Has(file string) bool {
	parent, _ := path.Split(file)
	return c.Sparse == nil || slices.ContainsFunc(c.Sparse, func(folder string) bool {
		return strings.HasPrefix(parent, folder+"/") || strings.HasPrefix(folder+"/", parent)
	})
}
