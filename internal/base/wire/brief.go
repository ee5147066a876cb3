package wire

import (
	"fmt"

	"github.com/gitshelf/gitshelf"
)

const (
	// MinBudget holds a brief's heading and the count of what it left out.
	MinBudget     = 512
	DefaultBudget = 64 << 10
	MaxBudget     = 4 << 20
	// MaxQueryBytes leaves room for a demand's description.
	MaxQueryBytes = 4096
)

// CheckBudget refuses a size that a brief cannot have.
func CheckBudget(bytes int) error {
	if bytes >= MinBudget && bytes <= MaxBudget {
		return nil
	}
	return &gitshelf.Error{
		Code: gitshelf.ErrInvalid, Message: fmt.Sprintf("a brief cannot have a budget of %d bytes", bytes),
		Fix: fmt.Sprintf("give one from %d to %d, or leave it out for %d", MinBudget, MaxBudget, DefaultBudget),
	}
}
