package backup

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

// projectState is what a project shows through the API.
type projectState struct {
	UID       string
	Kind      gitshelf.Kind
	Refs      []gitshelf.Ref
	Events    []gitshelf.Event
	Attention []gitshelf.AttentionItem
	// Files are the SHA-256 of each file on the default branch, and for LFS of its bytes.
	Files map[string]string
}

func (s *site) state(name string) projectState {
	ctx := s.t.Context()
	project := must(s.API.Project(ctx, name))
	return projectState{
		UID: project.UID, Kind: project.Kind, Refs: must(s.API.ListRefs(ctx, name)), Events: s.Events(name, ""),
		Attention: must(s.API.ListAttention(ctx, name, client.AttentionFilter{})), Files: s.files(name, "", "", map[string]string{}),
	}
}

func (s *site) files(project, ref, folder string, sums map[string]string) map[string]string {
	for _, entry := range must(s.API.ListFiles(s.t.Context(), project, ref, folder)).Entries {
		if entry.Type == gitshelf.EntryFolder {
			s.files(project, ref, entry.Path, sums)
		} else {
			sums[entry.Path] = fmt.Sprintf("%x", sha256.Sum256([]byte(read(s.t, s.API, project, ref, entry.Path))))
		}
	}
	return sums
}

// holds checks a project against an earlier state. Events and items may have been added.
func (got projectState) holds(t *testing.T, want projectState) {
	t.Helper()
	got.Events = got.Events[:min(len(got.Events), len(want.Events))]
	got.Attention = slices.DeleteFunc(got.Attention, func(item gitshelf.AttentionItem) bool {
		return !slices.ContainsFunc(want.Attention, func(wanted gitshelf.AttentionItem) bool { return wanted.ID == item.ID })
	})
	equal(t, "the project", got, want)
}

// fsck has stock git clone a project and check every object.
func (s *site) fsck(project, token string) {
	s.Clone(project, token, "--mirror").Git("fsck", "--strict", "--no-dangling")
}
