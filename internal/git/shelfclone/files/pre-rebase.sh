#!/bin/sh
# Written by gitshelf. Keeps a pull from undoing a rewrite of main that has not been pushed yet.

test "$(git symbolic-ref -q HEAD)" = refs/heads/main || exit 0
rewrite=$(git config --get push.pushOption '^gitshelf[.]rewrite=') || exit 0
landed=${rewrite#*=}
landed=${landed%..*}
case $GIT_REFLOG_ACTION in
pull*) ;;
*) git merge-base --is-ancestor "$landed" "$1" 2>/dev/null || exit 0 ;;
esac

cat >&2 <<MESSAGE
gitshelf: you rewrote $landed, which had landed, and pulling now would undo that.
fix: push first; or, to take the old commits back, run git pull --no-rebase --no-verify:
  git push
  git pull
MESSAGE
exit 1
