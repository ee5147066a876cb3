package workspace

import (
	"fmt"
	"regexp"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

var orgPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (d Definition) checkServices() (key string, err error) {
	for i, org := range d.Services {
		// It is not quoted, since it may be the token itself.
		if !orgPattern.MatchString(org) || credential.LooksLikeToken(org) {
			return fmt.Sprintf("services.%d", i), refusal.Invalid("services lists organisations, and this is no organisation's name").
				Fix("name each whose service tokens may run the workspace, as in services: [acme]")
		}
	}
	return "", nil
}

// Check refuses a request that [Manager.Create] would refuse before it reached the
// executor: for its inputs, the fence or a missing secret. It writes nothing.
func (m *Manager) Check(request Request) error {
	_, err := m.plan(request)
	return err
}
