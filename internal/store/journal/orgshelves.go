package journal

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
)

// OrgShelves reads which shelf each organisation has named. A [Change] stores that.
type OrgShelves interface {
	// OrgShelf has no SourceUID if the organisation has named none.
	OrgShelf(ctx context.Context, org string) (OrgShelf, error)
	// OrgShelves lists by name the organisations that have ever named one.
	OrgShelves(ctx context.Context) ([]OrgShelf, error)
}

// OrgShelf is an organisation's row. It stays without a SourceUID when the name
// is taken back, so that a server still finds the copies that have to go.
type OrgShelf struct {
	Org string `json:"org"`
	// SourceUID may be that of a project which was deleted, or removed for good.
	SourceUID string `json:"sourceUid,omitempty"`
	// SourceName is what that project was called when it was named.
	SourceName string `json:"sourceName,omitempty"`
	// NamedAt is when it was named.
	NamedAt time.Time `json:"namedAt,omitzero"`
}

// GivesTo reports whether a project is to have this organisation's rules.
func (o OrgShelf) GivesTo(project gitshelf.Project) bool {
	return o.SourceUID != "" && o.SourceUID != project.UID &&
		project.Kind == gitshelf.KindShelf && project.OrgRules != gitshelf.OrgRulesOff
}

// Inherited is a shelf's cursor in its organisation's rules. It is in the
// project's row, and so is stored, backed up and lost together with the landing
// that it tells of. It names content and not an event, so nothing that happens
// to the source's history can make it wrong.
type Inherited struct {
	// Org is the organisation whose folder the server holds in the shelf, or "".
	Org string `json:"org,omitempty"`
	// Version names the rules in that folder. It is "" when the folder has to be looked at again.
	Version string `json:"version,omitempty"`
	// At is when that version landed.
	At time.Time `json:"at,omitzero"`
	// Problem is set while the shelf lacks rules that it should have. It tells
	// one problem from the next, so that a person hears of each only once.
	Problem string `json:"problem,omitempty"`
}
