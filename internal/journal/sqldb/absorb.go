package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

const (
	// presentID is $1, or the id of the account that absorbed it.
	presentID       = `COALESCE((SELECT account FROM absorbed_accounts WHERE id = $1), $1)`
	selectPresentID = `SELECT ` + presentID

	insertAbsorbed = `INSERT INTO absorbed_accounts (id, account) VALUES ($1, $2)`
	deleteAccount  = `DELETE FROM accounts WHERE id = $1`
	moveSecrets    = `UPDATE secrets SET account = $2 WHERE account = $1`
	movePublicKeys = `UPDATE public_keys SET account = $2 WHERE account = $1`
	copyMembers    = `INSERT INTO members (scope, principal, access) SELECT scope, $2, access FROM members WHERE principal = $1
		ON CONFLICT (scope, principal) DO UPDATE SET access = excluded.access WHERE members.access = 'read' OR excluded.access = 'admin'`
	deletePrincipal = `DELETE FROM members WHERE principal = $1`
)

func storeAbsorption(s session, change journal.Change) error {
	from, into := change.Absorbed.From, change.Absorbed.Into
	if from == "" {
		return nil
	}
	for _, statement := range []string{insertAbsorbed, moveSecrets, movePublicKeys} {
		if err := s.do(statement, from, into); err != nil {
			return err
		}
	}
	principal := principalKey(journal.Principal{Account: from})
	if err := s.do(copyMembers, principal, principalKey(journal.Principal{Account: into})); err != nil {
		return err
	}
	if err := s.do(deletePrincipal, principal); err != nil {
		return err
	}
	return s.do(deleteAccount, from)
}
