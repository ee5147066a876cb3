package cli

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// grantFlags describe a token to mint.
type grantFlags struct {
	cmd                   *cobra.Command
	demand, person, agent string
	access                gitshelf.Access
	ttl                   time.Duration
	paths                 []string
}

func addGrantFlags(cmd *cobra.Command) *grantFlags {
	g := &grantFlags{cmd: cmd, access: gitshelf.AccessWrite}
	flags := cmd.Flags()
	flags.StringVar(&g.demand, "demand", "", "the `ID` of the unit of work")
	flags.StringVar(&g.person, "person", "", "who asked for the work, as `'NAME <EMAIL>'`")
	flags.StringVar(&g.agent, "agent", "", "the agent `THREAD` that does the work")
	flags.DurationVar(&g.ttl, "ttl", gitshelf.DefaultTokenTTL, "how long the token lasts, at most 24h")
	flags.StringArrayVar(&g.paths, "path", nil, "a `PATH` that the token may write; repeatable (default all but other demands' folders)")
	choiceFlag(cmd, &g.access, "access", "the `LEVEL` of access: read or write", gitshelf.AccessRead, gitshelf.AccessWrite)
	return g
}

// describesMore reports whether a flag other than --demand was given.
func (g *grantFlags) describesMore() bool {
	return slices.ContainsFunc([]string{"person", "agent", "ttl", "path", "access"}, g.cmd.Flags().Changed)
}

func (g *grantFlags) request() (gitshelf.TokenRequest, error) {
	if g.demand == "" {
		return gitshelf.TokenRequest{}, refusal.Invalid("a token is for one demand, and none is named").
			Fix("add --demand ID, such as --demand fix-login")
	}
	if g.ttl <= 0 {
		return gitshelf.TokenRequest{}, refusal.Invalid("a token cannot last %s", g.ttl).
			Fix("pass a --ttl above zero and at most 24h, such as --ttl 1h")
	}
	person, err := parsePerson(g.person)
	return gitshelf.TokenRequest{Demand: g.demand, Person: person, Agent: g.agent, Access: g.access, TTL: g.ttl, Paths: g.paths}, err
}

// personPattern is git's form of an identity, which unlike a mail header
// needs no quotes around a comma or a dot.
var personPattern = regexp.MustCompile(`^([^<>]*[^<>\s])\s*<([^<>\s]+)>$`)

func parsePerson(value string) (gitshelf.Person, error) {
	if value == "" {
		return gitshelf.Person{}, nil
	}
	match := personPattern.FindStringSubmatch(strings.TrimSpace(value))
	if match == nil {
		return gitshelf.Person{}, refusal.Invalid("%q is not a name and an address", value).
			Fix("write it as --person 'Ada Lovelace <ada@example.com>'")
	}
	return gitshelf.Person{Name: match[1], Email: match[2]}, nil
}

// renewalCommand returns the words that mint a token like identity's into file.
func (g *grantFlags) renewalCommand(identity gitshelf.Identity, file string) []string {
	words := []string{"gitshelf", "token", "create", identity.Project, "--demand", identity.Actor.Demand}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag, value)
		}
	}
	add("person", formatPerson(identity.Actor.Person))
	add("agent", identity.Actor.Agent)
	if identity.Access != gitshelf.AccessWrite {
		add("access", string(identity.Access))
	}
	for _, path := range identity.Paths {
		add("path", path)
	}
	for _, name := range []string{"ttl", urlFlag, dataFlag} {
		if flag := g.cmd.Flag(name); flag.Changed {
			add(name, flag.Value.String())
		}
	}
	return append(words, "--out", file)
}
