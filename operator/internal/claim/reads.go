package claim

import (
	"path/filepath"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// ReaderSocket is the name of the socket in a pod's ReaderDir.
const ReaderSocket = "reader.sock"

// Reads asks for a socket through which a pod reads the repositories that it does not mount.
type Reads struct {
	Slots   []cache.ReaderSlot    `json:"slots,omitempty"`
	Branch  string                `json:"branch,omitempty"`
	Reads   []string              `json:"reads,omitempty"`
	Fence   []v1alpha1.FenceEntry `json:"fence,omitempty"`
	SkipLFS bool                  `json:"skipLfs,omitempty"`
}

// ReadersDir holds a ReaderDir for each pod of a node.
func ReadersDir(cacheDir string) string { return filepath.Join(cacheDir, "readers") }

// ReaderDir is the folder on the node that one pod alone mounts. A namespace's name has no dot.
func ReaderDir(cacheDir, namespace, pod string) string {
	return filepath.Join(ReadersDir(cacheDir), namespace+"."+pod)
}
