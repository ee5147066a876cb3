package serve

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func (s *settings) egressFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.server.EgressProxy, "egress-proxy", "",
		"connect mirrors and webhooks through the HTTP proxy at this `URL`; one with a password goes in GITSHELF_EGRESS_PROXY")
	flags.BoolVar(&s.server.EgressProxyResolves, "egress-proxy-resolves", false,
		"send that proxy host names and not addresses; it must then refuse private addresses itself")
	flags.Var((*paces)(&s.server.MirrorPace), "mirror-pace",
		"least time between a mirror's pushes, as `HOST=TIME`; repeatable (default 10s for GitHub's hosts, else none)")
}

// checkEgressFlags keeps a password out of the process's arguments, which every user of the machine can read.
func (s *settings) checkEgressFlags(flags *pflag.FlagSet) error {
	if flags.Changed("egress-proxy") && strings.Contains(s.server.EgressProxy, "@") {
		return refusal.Failure("--egress-proxy holds a login, which other users of this machine can read there").
			Fix("leave the flag out, and put the URL in the variable GITSHELF_EGRESS_PROXY")
	}
	return nil
}

// paces is a flag of times by host, which may be repeated or joined by commas.
type paces map[string]time.Duration

func (p *paces) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		host, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		pace, err := time.ParseDuration(value)
		if err != nil {
			return errors.New("give a host and a time, such as github.example.com=10s")
		}
		if *p == nil {
			*p = paces{}
		}
		(*p)[strings.ToLower(host)] = pace
	}
	return nil
}

func (p *paces) String() string {
	var parts []string
	for _, host := range slices.Sorted(maps.Keys(*p)) {
		parts = append(parts, host+"="+(*p)[host].String())
	}
	return strings.Join(parts, ",")
}

func (*paces) Type() string { return "HOST=TIME" }
