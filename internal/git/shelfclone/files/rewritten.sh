# Written by gitshelf. Prints the landed commit that main has had and does not build on any more.

main=refs/heads/main
remote=refs/remotes/$(git config branch.main.remote || echo origin)/main

# What main has pointed at, newest first, since it was cloned or restored from parked work.
past=$(git log --walk-reflogs --max-count=500 --no-show-signature --format='%H %gs' "$main" -- 2>/dev/null |
	sed -e '/^[0-9a-f]* gitshelf-sandbox unpark$/{s/ .*//;q;}' -e 's/ .*//')
test -n "$past" || exit 1

abandoned=$(git rev-list $past --not "$main" --) || exit 1
test -n "$abandoned" || exit 0

# All that was pushed or fetched has landed. The newest of it that main has had decides. The
# remote branch's reflog lacks the commit at which main started.
landed=$(git rev-list --walk-reflogs --max-count=500 "$remote" -- 2>/dev/null)
for commit in $landed $(git merge-base "${past##*[!0-9a-f]}" "$remote"); do
	case $abandoned in
	*$commit*)
		echo "$commit"
		break
		;;
	esac
	if git merge-base --is-ancestor "$commit" "$main"; then
		break
	fi
done
