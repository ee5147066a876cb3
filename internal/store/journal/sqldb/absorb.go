package sqldb

import "github.com/gitshelf/gitshelf/internal/store/journal"

const (
	// presentID is $1, or the id of the account that absorbed it.
	presentID       = `COALESCE((SELECT account FROM absorbed_accounts WHERE id = $1), $1)`
	selectPresentID = `SELECT ` + presentID

	lockAccount = `UPDATE accounts SET removed = removed WHERE id = ` + presentID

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
	// This goes first, to wait for the writes that hold lockAccount.
	if err := s.do(deleteAccount, from); err != nil {
		return err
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
	return s.do(deletePrincipal, principal)
}

// holdAccount returns the id of an account, or of the one that absorbed it, and
// keeps that true until the transaction ends.
func holdAccount(s session, id string) (string, error) {
	if err := s.do(lockAccount, id); err != nil {
		return "", err
	}
	return firstRow(all(s, scanColumn[string], selectPresentID, id))
}
