package gitshelf

// The audit log's events about an organisation's shelf.
const (
	EventOrgShelfSet     EventType = "org-shelf.set"     // OrgShelf
	EventOrgShelfRemoved EventType = "org-shelf.removed" // OrgShelf
)

const (
	// AttentionOrgRulesMissing says that a shelf lacks some or all of its organisation's present rules.
	AttentionOrgRulesMissing AttentionKind = "org-rules-missing"
	// AttentionOrgRulesMoved says where a shelf's own files went when the organisation's rules took their folder.
	AttentionOrgRulesMoved AttentionKind = "org-rules-moved"
	// AttentionOrgRulesPurged says that other shelves keep in their history what a purge erased from the organisation's.
	AttentionOrgRulesPurged AttentionKind = "org-rules-purged"
)

// OrgRules says whether a shelf takes its organisation's rules.
type OrgRules string

// The settings. A shelf that has neither takes them.
const (
	OrgRulesOn  OrgRules = "on"
	OrgRulesOff OrgRules = "off"
)

// OrgShelfRequest names an organisation's shelf.
type OrgShelfRequest struct {
	Project string `json:"project" doc:"One of the organisation's shelves, as org/name" example:"acme/handbook"`
	DryRun  bool   `json:"dryRun,omitempty" doc:"Say who would be able to read its rules, and change nothing"`
}

// OrgShelf is the shelf whose rules/X every other shelf of its organisation gets as rules/@ORG/X.
type OrgShelf struct {
	Org     string `json:"org"`
	Project string `json:"project"`
}

// OrgShelfStatus says how far an organisation's rules have got.
type OrgShelfStatus struct {
	OrgShelf
	Deleted  bool     `json:"deleted,omitempty" doc:"The shelf was deleted, so the others keep the rules that they have"`
	Shelves  int      `json:"shelves" doc:"How many shelves take its rules"`
	Behind   int      `json:"behind" doc:"How many shelves the server has yet to bring up to date"`
	Stuck    []string `json:"stuck" doc:"The shelves that lack some or all of the rules. An attention item in each says why"`
	OptedOut []string `json:"optedOut" doc:"The shelves that do not take them"`
	// Readers is nil except in the answer to naming the shelf.
	Readers *OrgShelfReaders `json:"readers,omitempty" doc:"Only in the answer to naming the shelf"`
}

// OrgShelfReaders says who can read the rules through the shelves that take them.
type OrgShelfReaders struct {
	Summary string   `json:"summary" doc:"Who can read them, now and later, in words"`
	Members []Member `json:"members" doc:"Those shelves' members who are members of neither the organisation nor its shelf, each once"`
	Mirrors []string `json:"mirrors" doc:"The URLs to which those shelves are mirrored"`
}
