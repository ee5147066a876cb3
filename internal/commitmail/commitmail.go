// Package commitmail gives those who have no email address one to commit under.
// The domain is reserved, so no mail can reach it.
package commitmail

import "strings"

// Person is for a person whose issuer vouches for no address.
func Person(id string) string { return id + "@people.gitshelf.invalid" }

// Agent is for an agent thread.
func Agent(agent string) string {
	local := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("._+-", r) {
			return r
		}
		return '-'
	}, agent)
	if local = strings.Trim(local, ".-"); local == "" {
		local = "agent"
	}
	return local + "@agents.gitshelf.invalid"
}
