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
	{name: "bytes of ref commands", kind: plain, most: 8 << 20, says: "over 8 MiB", overOnly: true, try: func(c capped, size int) error {
		return c.pushSmall(numbered("refs/tags/"+xs(8000), size/8096+1))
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
	{name: "the same, in a commit that no ref reaches", kind: plain, most: 30, says: "--max-tree-entries", overOnly: true,
		try: pushes(func(p *rawPack, levels int) item {
			p.commit(manyTimes(p, levels), "Astray")
			return p.at("other", p.blob("other"))
		})},
	{name: "a path", kind: plain, most: 4096, says: "4096 bytes", try: pushes(func(p *rawPack, size int) item {
		return p.at(pathOf(size), p.blob(""))
	})},
	{name: "a tree", kind: plain, most: 16 << 20, says: "larger than 16 MiB", try: pushes(func(p *rawPack, size int) item {
		return p.listing(size, p.blob(""))
	})},
	{name: "trees inside each other", kind: plain, most: 16 << 20, says: "more than 16 MiB", overOnly: true, try: pushes(func(p *rawPack, size int) item {
		return p.at("d", p.listing(size-28, p.blob("")))
	})},
	{name: "a commit", kind: plain, most: 16 << 20, says: "larger than 16 MiB", try: func(c capped, size int) error {
		p := new(rawPack)
		root := smallRoot(p)
		return c.pushCommit(p, p.commit(root, xs(size-len(commitText(root, "", nil)))))
	}},
	{name: "a tag", kind: plain, most: 16 << 20, says: "larger than 16 MiB", try: func(c capped, size int) error {
		p := new(rawPack)
		head := "object " + p.commit(smallRoot(p), "Try").id + "\ntype commit\ntag v1\ntagger Test <test@example.com> 1700000000 +0000\n\n"
		tag := p.put(plumbing.TagObject, "", []byte(head+xs(size-len(head))))
		return c.pushRefs(tag.id, p.String(), []string{"refs/tags/v1"})
	}},
	{name: "listings of parents", kind: plain, most: 32 << 20, says: "32 MiB of names", try: func(c capped, size int) error {
		p := new(rawPack)
		file, third := p.blob(""), size/3-1 // so that the last tree is another
		root := p.listing(third, file)
		parents := []item{p.commit(root, "One"), p.commit(root, "Two"), p.commit(p.listing(size-2*third, file), "Three")}
		return c.pushCommit(p, p.commit(root, "Merge", parents...))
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
	{name: "an attributes file", most: 256 << 10, says: "over 256 KiB", try: pushes(func(p *rawPack, size int) item {
		return attributes(p, strings.Repeat("\n", size))
	})},
	{name: "attribute patterns", most: 2 << 10, says: "over 16 KiB of patterns", try: pushes(func(p *rawPack, count int) item {
		return attributes(p, strings.Repeat("*a*b*cd? -text\n", count))
	})},
	{name: "matching attributes", most: 300, says: "300 million steps", overOnly: true, slow: true, try: pushes(func(p *rawPack, millions int) item {
		const nameBytes = 200
		patterns, file := p.blob(strings.Repeat("*a*b*cd? -text\n", 2<<10)), p.blob("a")
		return p.at("memory", p.tree(2+millions*1e6/(16<<10*nameBytes), func(i int) (string, item) {
			if i == 0 {
				return ".gitattributes", patterns
			}
			return fmt.Sprintf("%0*d", nameBytes, i), file
		}))
	})},
	{name: "a name that is not UTF-8", most: 0x7f, says: "must be UTF-8", try: pushes(func(p *rawPack, last int) item {
		return p.at("memory/caf"+string([]byte{byte(last)}), p.blob(""))
	})},
	{name: "paths that commits change", most: 4_000_000, says: "4000000 paths", overOnly: true, slow: true, try: func(c capped, count int) error {
		p := new(rawPack)
		tip := item{id: must(c.API.ListRefs(c.t.Context(), c.name))(c.t)[0].ID}
		for ; count > 0; count -= 500_000 {
			tip = p.commit(p.at("memory", p.folder(500, 3, p.folder(1000, 3, p.blob(fmt.Sprint(count))))), "Change all", tip)
		}
		return c.pushCommit(p, p.commit(smallRoot(p), "Remove all", tip))
	}},
}
