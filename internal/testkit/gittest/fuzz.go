package gittest

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Shared makes one repository for all of a fuzz target's inputs. The function
// gives it to one input, with a new store.
func Shared(f *testing.F) func(*testing.T) *Repo {
	dir := f.TempDir()
	runner, err := git.NewRunner(f.Context(), git.Options{Processes: 4})
	if err == nil {
		err = runner.Run(f.Context(), git.Command{GitDir: dir, Args: []string{"init", "--bare", "--quiet"}})
	}
	if err != nil {
		f.Fatal(err)
	}
	return func(t *testing.T) *Repo {
		return &Repo{Store: odb.NewStore(odb.NewCache(0), odb.NewFacts(), nil), Dir: dir, Runner: runner, t: t}
	}
}
