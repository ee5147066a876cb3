package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// View is a catalog as one reader's code bears on it. The zero value has no lessons.
type View struct {
	Catalog *Catalog
	// States has what is known of sources, by their ids.
	States map[string]gitshelf.SourceState
	// Reported says that the states are those of the default branch, since the reader has no checkout.
	Reported bool
}

// IsRetired reports whether a document is a lesson that another supersedes.
func (v View) IsRetired(name string) bool {
	return v.Catalog != nil && v.Catalog.succession().successors[name] != nil
}

// IsStale reports whether a document is a lesson whose code has changed or gone.
func (v View) IsStale(name string) bool {
	return len(v.States) > 0 && slices.ContainsFunc(v.sources(name), func(source Source) bool { return v.States[source.ID].IsStale() })
}

func (v View) sources(name string) []Source {
	if v.Catalog != nil {
		if l := v.Catalog.Find(name); l != nil {
			return l.Sources
		}
	}
	return nil
}

// Caution says why a document should not be taken as it stands, or is "".
func (v View) Caution(name string) string {
	if v.IsRetired(name) {
		return fmt.Sprintf("Retired: it is superseded by %.200q.", v.Catalog.Successor(name).Path)
	}
	var stale, elsewhere []string
	for _, source := range v.sources(name) {
		switch v.States[source.ID] {
		case gitshelf.SourceChanged:
			stale = append(stale, fmt.Sprintf("%.200q has changed", source.Path))
		case gitshelf.SourceGone:
			stale = append(stale, fmt.Sprintf("%.200q has gone", source.Path))
		case gitshelf.SourceElsewhere:
			elsewhere = append(elsewhere, fmt.Sprintf("%.200q", source.Path))
		case gitshelf.SourceCurrent:
		}
	}
	switch {
	case len(stale) > 0 && v.Reported:
		return "Stale: on the default branch, " + few(stale) + " since this was written."
	case len(stale) > 0:
		return "Stale: " + few(stale) + " since this was written."
	case len(elsewhere) > 0:
		return "It may not hold here: it saw " + few(elsewhere) + " in a later commit or on another branch."
	}
	return ""
}

func few(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s (and %d more)", strings.Join(items[:most], " and "), len(items)-most)
	}
	return strings.Join(items, " and ")
}

// Remedy tells an agent what to do about a stale lesson.
const Remedy = "Check the code, and then confirm, correct or retire the lesson with the tool `revise` or `gitshelf-sandbox lesson`"
