package git

import "strings"

// These addresses are for those who have none to commit under. Their domain is
// reserved, so no mail can reach it.

// PersonEmail is for a person whose issuer vouches for no address.
func PersonEmail(id string) string { return id + "@people.gitshelf.invalid" }

// AgentEmail is for an agent thread.
func AgentEmail(agent string) string {
	local := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("._+-", r) {
			return r
		}
		return '-'
	}, agent)
	local = strings.Trim(local, ".-")
	if local == "" {
		local = "agent"
	}
	return local + "@agents.gitshelf.invalid"
}
