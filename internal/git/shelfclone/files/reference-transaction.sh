#!/bin/sh
# Written by gitshelf. While main rewrites a commit that has landed, git push says so to the server.

test "$1" = committed || exit 0

rewrite=${0%/*}/../gitshelf/rewrite
stale=
while read -r _ _ ref; do
	case $ref in
	refs/heads/main)
		if test -e "$rewrite" || ! git merge-base --is-ancestor 'main@{1}' "$ref" 2>/dev/null; then
			stale=yes
		fi
		;;
	refs/remotes/*/main)
		test ! -e "$rewrite" || stale=yes
		;;
	esac
done
test -n "$stale" || exit 0

landed=$(sh "${rewrite%/*}/rewritten.sh")
if test -z "$landed"; then
	exec rm -f "$rewrite"
fi
printf '[push]\n\tpushOption = gitshelf.rewrite=%s..%s\n' "$landed" "$(git rev-parse refs/heads/main)" >"$rewrite.$$" &&
	mv -f "$rewrite.$$" "$rewrite"
