// Package advice words a fix for someone on a page. The server's refusals name
// flags, commands and the API's fields, and the page has a field or a button for
// many of those. A command that no page can stand in for stays as it is.
package advice

import "regexp"

type rewording struct {
	from *regexp.Regexp
	to   string
}

func reword(from, to string) rewording { return rewording{regexp.MustCompile(from), to} }

const mirrorAdd = `gitshelf mirror add \S+ \S+ (\S+) `

// rewordings apply in order.
var rewordings = []rewording{
	// Mirrors.
	reword(`gitshelf mirror sync \S+ \S+ --force.*`, `press "Overwrite the remote"`),
	reword(`see how it stands now: gitshelf mirror sync \S+ \S+`, "see below how it stands now"),
	reword(`gitshelf mirror sync \S+ \S+`, `press "Sync now"`),
	reword(mirrorAdd+`--remote-token-file FILE`, `press "Edit", and save it with the URL $1 and a token`),
	reword(mirrorAdd+`--credential (\S+)`, `press "Edit", and save it with the URL $1 and the shared credential $2, under "More options"`),
	reword(mirrorAdd+`--known-hosts '([^']*)'`, `press "Edit", and put this in "The SSH host's keys", under "More options": $2`),
	reword(`add this \(in the API, knownHosts\):\n  --known-hosts '([^']*)'`, "put this in \"The SSH host's keys\", under \"More options\":\n  $1"),
	reword(`with --username if`, `with its user name under "More options" if`),
	reword(`give a credential with the new URL: .*`, `fill in "Token" again, or name a shared credential under "More options"`),
	reword(`give one of token, sshKey, .* and credential;`, "fill in either the token or a shared credential's name;"),
	reword(`a private key goes in sshKey \(--ssh-key-file\)`, "for SSH, leave it empty and the mirror gets a deploy key"),
	reword(`give a token or a GitHub App with an https URL, and a key with an ssh URL`, "give an https URL, or leave the token empty"),
	reword(`(see its mirrors: |look at )gitshelf mirror list [^\s,]+`, "look at the list of mirrors"),
	reword(`remove one: gitshelf mirror remove .*`, "remove one from the list"),

	// Webhooks, tokens, keys and members.
	reword(`choose another name, change that one with gitshelf webhook update, or remove it: .*`, "choose another name, or open that one and remove it"),
	reword(`remove one, such as: gitshelf webhook remove .*`, "open one from the list, and remove it"),
	reword(`make a new one: gitshelf webhook rotate .*`, `press "New secret"`),
	reword(`name it, as in --project `, `fill in "Project", such as `),
	reword(`give from as one of them, or as (\d+) with skip to give up all that wait`,
		`put one of them in "From event"; or put $1 there, and tick the box to give up all that wait`),
	reword(`one first; find it with: gitshelf (person token|service-token|key) list.*`, "one from the list first"),
	reword(`find them with gitshelf person list, or add them: .*`, `give an email address, or choose "Group" as the kind`),
	reword(`see gitshelf member list \S+, and the same for ORG/NAME`, "see the members of the organisation and of its projects"),

	// Settings.
	reword(`you run: gitshelf project update (\S+) --rules review`, "the general settings of $1 make a demand's change to a rule wait"),

	// Conflicts.
	reword(`by name: --keep PATH=main leaves the change undone, and --keep PATH=kept brings it back`,
		"below: main's side leaves the change undone, and the other brings it back"),
	reword(`one side, with --keep PATH=main or --keep PATH=kept, or a file of your own`, "one side, below"),
	reword(`name (".*") in --delete or --file`, "choose to edit or delete $1"),
	reword(`:\n  gitshelf attention resolve \S+ \S+ --dismiss`, `, with "Dismiss"`),

	// Sandboxes.
	reword(`gitshelf workspace delete \S+ --force`, `press "Delete anyway"`),
	reword(`gitshelf workspace suspend \S+ --force`, `press "Stop anyway"`),
	reword(`(run: )?gitshelf workspace delete (\S+)`, `press "Delete" beside $2`),
	reword(`(get a new one with:|run:?) gitshelf workspace resume (\S+)`, `press "Resume" beside $2`),
	reword(`gitshelf workspace resume (\S+)`, `press "Resume" beside $1`),
	reword(`see the names with: gitshelf workspace list`, "see the list below"),
	reword(`gitshelf workspace list shows`, "the list shows"),
	reword(`leave out --branch and --review-sha`, `leave "Branch" empty`),
	reword(`add --project ORG/NAME, or leave out --demand`, `fill in "Project", or leave "Demand" empty`),
	reword(`use --branch `, "use the branch "),
	reword(`add --input ([\w-]+)=.*`, `fill in "$1"`),
	reword(`,? with: press `, ": press "),
}

// ForPage returns a fix that names the page's own fields and buttons.
func ForPage(fix string) string {
	for _, r := range rewordings {
		fix = r.from.ReplaceAllString(fix, r.to)
	}
	return fix
}
