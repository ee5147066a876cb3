package gitshelf

import "time"

// CockpitLink signs one browser in to the cockpit, once.
type CockpitLink struct {
	URL       string    `json:"url" doc:"Its fragment is a secret. Only a path, if the server has no public URL"`
	ExpiresAt time.Time `json:"expiresAt"`
}
