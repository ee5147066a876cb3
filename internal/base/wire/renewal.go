package wire

// Renewal extends a demand token.
type Renewal struct {
	TTL string `json:"ttl,omitempty" example:"1h" doc:"From now: 15m by default, 24h at most"`
}
