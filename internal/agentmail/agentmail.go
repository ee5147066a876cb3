// Package agentmail gives an agent thread the address that it commits under.
package agentmail

import "strings"

// Address is under a reserved domain, so no mail can reach it.
func Address(agent string) string {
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
