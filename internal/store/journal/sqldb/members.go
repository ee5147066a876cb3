package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertMember = `INSERT INTO members (scope, principal, access) VALUES ($1, $2, $3)
		ON CONFLICT (scope, principal) DO UPDATE SET access = excluded.access`
	deleteMember = `DELETE FROM members WHERE scope = $1 AND principal = $2`
)

func storeProjectMembers(s session, write journal.Write) error {
	return storeMembers(s, write.Members, write.Project.UID)
}

func storeOrgMembers(s session, change journal.Change) error {
	return storeMembers(s, change.Members, "")
}

func storeMembers(s session, members []journal.Member, projectUID string) (err error) {
	for _, member := range members {
		// The write may have been decided just before the account was absorbed.
		if member.Account != "" {
			if member.Account, err = holdAccount(s, member.Account); err != nil {
				return err
			}
		}
		switch scope, principal := scopeKey(member.Scope), principalKey(member.Principal); {
		case member.ProjectUID != projectUID:
			err = errors.New("a project's members change only in its own writes")
		case member.Access == "":
			err = s.do(deleteMember, scope, principal)
		default:
			err = s.do(upsertMember, scope, principal, string(member.Access))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Members implements journal.Directory.
func (db *DB) Members(ctx context.Context, query journal.MemberQuery) ([]journal.Member, error) {
	statement, args := selectMembers(query)
	if len(args) == 0 {
		return nil, nil
	}
	return readAll(ctx, db, scanMember, statement, args...)
}

func selectMembers(query journal.MemberQuery) (statement string, args []any) {
	bind := func(value string) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	var scopes, principals, filters []string
	for _, scope := range query.Scopes {
		scopes = append(scopes, bind(scopeKey(scope)))
	}
	for _, principal := range query.Principals {
		principals = append(principals, bind(principalKey(principal)))
	}
	if scopes != nil {
		filters = append(filters, "scope IN ("+strings.Join(scopes, ", ")+")")
	}
	if principals != nil {
		filters = append(filters, "principal IN ("+strings.Join(principals, ", ")+")")
	}
	return "SELECT scope, principal, access FROM members WHERE " + strings.Join(filters, " AND "), args
}

func scopeKey(scope journal.Scope) string {
	if scope.ProjectUID != "" {
		return "project:" + scope.ProjectUID
	}
	return "org:" + scope.Org
}

func principalKey(principal journal.Principal) string {
	if principal.Account != "" {
		return "account:" + principal.Account
	}
	return "group:" + principal.Group
}

func scanMember(rows *sql.Rows) (member journal.Member, err error) {
	var scope, principal string
	err = rows.Scan(&scope, &principal, &member.Access)
	member.Org, member.ProjectUID = after("org:", scope), after("project:", scope)
	member.Account, member.Group = after("account:", principal), after("group:", principal)
	return member, err
}

// after returns the rest of a key that has the prefix, and otherwise nothing.
func after(prefix, key string) string {
	if rest, ok := strings.CutPrefix(key, prefix); ok {
		return rest
	}
	return ""
}
