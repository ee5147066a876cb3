package e2e

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
)

const plain, shelf = gitshelf.KindPlain, gitshelf.KindShelf

// pushes tries the root that build makes.
func pushes(build func(p *rawPack, amount int) (root item)) func(capped, int) error {
	return func(c capped, amount int) error {
		p := new(rawPack)
		return c.push(p, build(p, amount))
	}
}

func smallRoot(p *rawPack) item { return p.at("memory/a", p.blob("a")) }

func (c capped) pushSmall(refs []string, options ...string) error {
	p := new(rawPack)
	return c.pushRefs(p.commit(smallRoot(p), "Try").id, p.String(), refs, options...)
}

// packLimits are met while a request arrives, so each transport has its own way to refuse.
var packLimits = []limit{
	{name: "push size", kind: plain, most: pushSize, says: "--max-push-size", try: func(c capped, size int) error {
		// Noise is stored as it is, so a byte more of it is nearly always a byte more of pack.
		for length := size - 2000; ; {
			p := new(rawPack)
			commit := p.commit(smallRoot(p), "Try")
			p.blob(noise(0, length))
			missing := size - len(p.String())
			if length += missing; missing == 0 {
				return c.pushCommit(p, commit)
			}
		}
	}},
	{name: "inflated size", kind: plain, most: inflatedSize, says: "--max-inflated-size", overOnly: true,
		try: pushes(func(p *rawPack, size int) item { return smallRoot(p.deltaBomb(size - 64<<10)) })},
	{name: "a delta", kind: plain, most: 512 << 20, says: "over 512 MiB", overOnly: true,
		try: pushes(func(p *rawPack, size int) item { return smallRoot(p.deltaBomb(size)) })},
	{name: "objects", kind: plain, most: objects, says: "--max-objects", try: pushes(func(p *rawPack, count int) item {
		return p.tree(count-2, func(i int) (string, item) { return fmt.Sprintf("%05d", i), p.blob(fmt.Sprint(i)) })
	})},
	{name: "refs", kind: plain, most: 1000, says: "--max-refs-per-push", try: func(c capped, count int) error {
		return c.pushSmall(numbered("refs/tags/", count))
	}},
	{name: "push options", kind: plain, most: 16, says: "16 options", try: func(c capped, count int) error {
		return c.pushSmall([]string{"refs/heads/main"}, numbered("option", count)...)
	}},
	{name: "bytes of push options", kind: plain, most: 1024, says: "1024 bytes", try: func(c capped, size int) error {
		return c.pushSmall([]string{"refs/heads/main"}, xs(size))
	}},
	{name: "a fetch request", kind: shelf, most: 16 << 20, says: "larger than 16 MiB", overOnly: true, try: func(c capped, size int) error {
		want := packet("want " + must(c.API.ListRefs(c.t.Context(), c.name))(c.t)[0].ID + "\n")
		return failed(c.run("git-upload-pack", strings.Repeat(want, size/len(want)+1)))
	}},
}

var treeLimits = []limit{
	{name: "a ref's name", kind: plain, most: 900, says: "900 bytes", try: func(c capped, size int) error {
		return c.pushSmall([]string{"refs/heads/" + pathOf(size-len("refs/heads/"))})
	}},
	{name: "a part of a ref's name", kind: plain, most: 250, says: "250 between", try: func(c capped, size int) error {
		return c.pushSmall([]string{"refs/heads/" + xs(size)})
	}},
	{name: "tree depth", kind: plain, most: 128, says: "--max-tree-depth", try: pushes(func(p *rawPack, depth int) item {
		return p.at(strings.Repeat("d/", depth-1)+"f", p.blob(""))
	})},
	{name: "tree entries", kind: plain, most: 1_000_000, says: "--max-tree-entries", try: pushes(func(p *rawPack, count int) item {
		file := p.blob("")
		thousand := p.folder(999, 4, file)
		return p.tree(count/1000+count%1000, func(i int) (string, item) {
			if i < count/1000 {
				return fmt.Sprintf("%04d", i), thousand
			}
			return fmt.Sprint("file", i), file
		})
	})},
	{name: "a tree that names itself many times", kind: plain, most: 30, says: "--max-tree-entries", overOnly: true, try: pushes(manyTimes)},
	{name: "a path", kind: plain, most: 4096, says: "4096 bytes", try: pushes(func(p *rawPack, size int) item {
		return p.at(pathOf(size), p.blob(""))
	})},
	{name: "a tree", kind: plain, most: 16 << 20, says: "larger than 16 MiB", try: pushes(func(p *rawPack, size int) item {
		return p.listing(size, p.blob(""))
	})},
	{name: "trees inside each other", kind: plain, most: 16 << 20, says: "more than 16 MiB", overOnly: true, try: pushes(func(p *rawPack, size int) item {
		return p.at("d", p.listing(size-29, p.blob("")))
	})},
	{name: "a commit", kind: plain, most: 16 << 20, says: "larger than 16 MiB", try: func(c capped, size int) error {
		p := new(rawPack)
		root := smallRoot(p)
		return c.pushCommit(p, p.commit(root, xs(size-len(commitText(root, "", nil)))))
	}},
	{name: "parents", kind: plain, most: 100, says: "100 parents", try: func(c capped, count int) error {
		p := new(rawPack)
		return c.pushCommit(p, octopus(p, smallRoot(p), count))
	}},
}

// manyTimes doubles the paths of a tree with each level.
func manyTimes(p *rawPack, levels int) item {
	root := p.blob("")
	for range levels {
		root = p.folder(2, 1, root)
	}
	return root
}

func octopus(p *rawPack, root item, count int) item {
	var parents []item
	for _, message := range numbered("Parent ", count) {
		parents = append(parents, p.commit(root, message))
	}
	return p.commit(root, "Merge", parents...)
}

func attributes(p *rawPack, text string) item { return p.at("memory/.gitattributes", p.blob(text)) }

var shelfLimits = []limit{
	{name: "a file", most: blobSize, says: "2.0 MiB at most", try: pushes(func(p *rawPack, size int) item {
		return p.at("memory/a", p.blob(xs(size)))
	})},
	{name: "a file that inflates past the memory cap", most: 500, says: "2.0 MiB at most", overOnly: true, slow: true,
		try: pushes(func(p *rawPack, megabytes int) item {
			return smallRoot(p.add(plumbing.BlobObject, nil, make([]byte, 1<<20), megabytes))
		})},
	{name: "a name on a shelf", most: 255, says: "255 bytes", try: pushes(func(p *rawPack, size int) item {
		return p.at("memory/"+xs(size), p.blob(""))
	})},
	{name: "a path on a shelf", most: 900, says: "a path 900", try: pushes(func(p *rawPack, size int) item {
		return p.at(pathOf(size), p.blob(""))
	})},
	{name: "a symlink", most: 1023, says: "1023 bytes", try: pushes(func(p *rawPack, size int) item {
		return p.at("memory/link", item{"120000", p.blob(pathOf(size)).id})
	})},
	{name: "an attributes file", most: 256 << 10, says: "too many patterns", try: pushes(func(p *rawPack, size int) item {
		return attributes(p, strings.Repeat("\n", size))
	})},
	{name: "attribute patterns", most: 2 << 10, says: "too many patterns", try: pushes(func(p *rawPack, count int) item {
		return attributes(p, strings.Repeat("*a*b*cd? -text\n", count))
	})},
}
