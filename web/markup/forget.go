package markup

// Forget lets go of all that was rendered.
func (r *Renderer) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.Purge()
}
