package browse

// Forget empties the memo.
func (m *Memo) Forget() {
	m.descriptions.Purge()
	m.blames.Purge()
}
