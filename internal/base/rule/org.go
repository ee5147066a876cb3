package rule

import "strings"

// orgMark starts the name of the folder that holds an organisation's rules.
const orgMark = Folder + "@"

// OrgFolder is where an organisation's rules are in each of its shelves, without a trailing slash.
func OrgFolder(org string) string { return orgMark + org }

// isOrgFolder takes a folder with its trailing slash. Such a folder is another
// shelf's rules/, so a SKILL.md in it makes a skill of it no more than it does there.
func isOrgFolder(folder string) bool {
	return strings.HasPrefix(folder, orgMark) && strings.Count(folder, "/") == 2
}
