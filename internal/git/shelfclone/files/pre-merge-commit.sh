#!/bin/sh
# Written by gitshelf. Keeps a pull from undoing a rewrite of main that has not been pushed yet.

test "$(git symbolic-ref -q HEAD)" = refs/heads/main || exit 0
rewrite=$(git config --get push.pushOption '^gitshelf[.]rewrite=') || exit 0
landed=${rewrite#*=}
landed=${landed%..*}

# MERGE_HEAD is not written yet, but git names each commit that it merges in a variable.
for merged in $(env | sed -n 's/^GITHEAD_\([0-9a-f]*\)=.*/\1/p'); do
	git merge-base --is-ancestor "$landed" "$merged" || continue
	cat >&2 <<MESSAGE
gitshelf: you rewrote $landed, which had landed, and this merge would undo that.
fix: push first; or, to take the old commits back, run git commit --no-edit:
  git merge --abort
  git push
  git pull
MESSAGE
	exit 1
done
