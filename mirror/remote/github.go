package remote

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/clip"
)

// maxFindingsRunes has room for about three secrets, and always for one.
const maxFindingsRunes = 700

var (
	saysSecret = regexp.MustCompile(`GITHUB PUSH PROTECTION|GH009: `)
	// finding is a secret's kind between dashes, its first place, and what follows up to the next dash.
	finding    = regexp.MustCompile(`—— ([^—\n]{1,80}) —+\s+locations:\s+- commit: ([0-9a-f]{7,64})\s+path: (.+)([^—]*)`)
	unblockURL = regexp.MustCompile(`https://\S+/unblock-secret/\S+`)
	// GH001 alone proves nothing: it also comes as a warning, for files that are taken.
	tooLarge      = regexp.MustCompile(`File .+; this exceeds GitHub.* file size limit of .+`)
	needsWorkflow = regexp.MustCompile("refusing to allow .+ to create or update workflow .+")
	brokenRule    = regexp.MustCompile(`(?m)^\s*- .+(\n {2,}\S.*)*`)
)

// githubRefusal explains the refusals that GitHub repeats for as long as the
// commits and its settings stay as they are. It is nil for any other. Their
// facts come late in a long text, which a plain quote would cut.
func githubRefusal(said string, s *scrubber) (failure *Failure) {
	switch {
	case saysSecret.MatchString(said):
		failure = fail(Secret, "GitHub's push protection found a secret in its history%s", findings(said, s))
	case tooLarge.MatchString(said):
		failure = fail(TooLarge, "its history has a file that is too large for GitHub (GH001)%s", s.quote(strings.Join(tooLarge.FindAllString(said, -1), ". ")))
	case needsWorkflow.MatchString(said):
		failure = fail(Workflow, "the credential may not change workflows%s", s.quote(needsWorkflow.FindString(said)))
	case strings.Contains(said, "GH013: "):
		failure = fail(Protected, "it breaks a rule of the repository (GH013)%s", s.quote(rules(said)))
	default:
		return nil
	}
	failure.Lasting = true
	return failure
}

func rules(said string) string {
	if listed := brokenRule.FindAllString(said, -1); listed != nil {
		return strings.Join(listed, " ")
	}
	return said
}

// findings returns a suffix for a message. A URL ends each part, so that no mark sticks to it.
func findings(said string, s *scrubber) string {
	var named []string
	room := maxFindingsRunes
	for _, parts := range finding.FindAllStringSubmatch(said, -1) {
		kind, commit, path := parts[1], parts[2], parts[3]
		text := fmt.Sprintf("%s at %s in commit %.12s", s.clean(kind), clip.Runes(s.clean(path), maxQuoted/3), commit)
		if link := unblockURL.FindString(parts[4]); link != "" {
			text += ", with the unblock URL " + s.clean(link)
		}
		if room -= len([]rune(text + " and ")); room < 0 {
			named = append(named, "more")
			break
		}
		named = append(named, text)
	}
	if named == nil {
		return s.quote(strings.ReplaceAll(said, "—", ""))
	}
	return " (GH013): " + strings.Join(named, " and ")
}
