package copies

// ForgetObjects lets go of the objects in memory, of all projects.
func (m *Manager) ForgetObjects() { m.cache.Forget() }
