// Package webhooks manages webhooks, and delivers their messages from a cursor in the journal.
package webhooks

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	maxFilters   = 32
	maxPathBytes = 1024
)

// families are the first parts of all types but push. Any second part is taken,
// so that a filter can name a type that only a later release has.
var families = []string{
	"attention", "branch", "command", "demand", "lesson", "member", "mirror", "operation",
	"project", "pull-request", "sandbox", "token", "webhook", "work",
}

var typePattern = regexp.MustCompile(`^(push|(` + strings.Join(families, "|") + `)\.(\*|[a-z][a-z-]{0,40}))$`)

// CheckType refuses what no event has as its type, such as a family.
func CheckType(kind gitshelf.EventType) error {
	if !typePattern.MatchString(string(kind)) || strings.HasSuffix(string(kind), "*") {
		return refusal.Invalid("%.60q is no event type", kind).Fix("give one whole type, such as push or attention.opened")
	}
	return nil
}

// CheckFilter refuses types and prefixes that no event could match.
func CheckFilter(types, paths []string) error {
	if len(types) > maxFilters || len(paths) > maxFilters {
		return refusal.Invalid("a webhook takes %d types and %[1]d paths at most", maxFilters).Fix("name families such as attention.*, and folders")
	}
	for _, kind := range types {
		if !typePattern.MatchString(kind) {
			return refusal.Invalid("%.60q is no event type", kind).
				Fix("give push, a type such as lesson.recorded, or a family: %s.*", strings.Join(families, ".*, "))
		}
	}
	for _, path := range paths {
		if len(path) > maxPathBytes {
			return refusal.Invalid("a webhook's path may be %d bytes at most", maxPathBytes).Fix("name a folder above it")
		}
		if path == "" || !utf8.ValidString(path) || strings.ContainsAny(path, "*\x00") || path[0] == '/' || strings.HasPrefix(path, "./") {
			return refusal.Invalid("no path starts with %.200q", path).Fix("give a prefix from the root without patterns, such as memory/")
		}
	}
	return nil
}

// Wants reports whether an event passes a webhook's filters.
func Wants(webhook gitshelf.Webhook, event gitshelf.Event) bool {
	// Whatever it asked for, a receiver must learn that numbers are reused.
	if event.Type == gitshelf.EventProjectRestored {
		return true
	}
	family, _, _ := strings.Cut(string(event.Type), ".")
	named := slices.Contains(webhook.Types, string(event.Type)) || slices.Contains(webhook.Types, family+".*")
	if !named && len(webhook.Types) > 0 {
		return false
	}
	// The paths that were left out may be the wanted ones.
	if len(webhook.Paths) == 0 || event.Truncated {
		return true
	}
	paths := pathsOf(event)
	if len(paths) == 0 && event.Type != gitshelf.EventPush {
		return named // it is not about files, so only its type can ask for it
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		return slices.ContainsFunc(webhook.Paths, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}

func pathsOf(event gitshelf.Event) (paths []string) {
	for _, change := range event.Paths {
		paths = append(paths, change.Path)
	}
	if event.Attention != nil {
		paths = append(paths, event.Attention.Paths...)
	}
	return paths
}
