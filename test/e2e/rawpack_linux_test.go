package e2e

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// rawPack is written by hand, since git would make these slowly or not at all.
type rawPack struct {
	objects  int
	entries  bytes.Buffer
	deflater *zlib.Writer
}

// item is an id, with the mode that a tree gives it.
type item struct{ mode, id string }

// add writes count times data. base is set for a delta.
func (p *rawPack) add(kind plumbing.ObjectType, base, data []byte, count int) *rawPack {
	size := len(data) * count
	p.objects++
	p.entries.Write(append(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4)), base...))
	if p.deflater == nil {
		p.deflater, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	p.deflater.Reset(&p.entries)
	for range count {
		_, _ = p.deflater.Write(data)
	}
	_ = p.deflater.Close()
	return p
}

func (p *rawPack) String() string {
	whole := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(p.objects)), p.entries.Bytes()...)
	checksum := sha1.Sum(whole)
	return string(append(whole, checksum[:]...))
}

func (p *rawPack) put(kind plumbing.ObjectType, mode string, data []byte) item {
	p.add(kind, nil, data, 1)
	return item{mode, plumbing.ComputeHash(kind, data).String()}
}

func (p *rawPack) blob(text string) item { return p.put(plumbing.BlobObject, "100644", []byte(text)) }

// tree takes names in git's order.
func (p *rawPack) tree(count int, entry func(i int) (name string, content item)) item {
	var data []byte
	for i := range count {
		name, content := entry(i)
		id := plumbing.NewHash(content.id)
		data = append(append(data, content.mode+" "+name+"\x00"...), id[:]...)
	}
	return p.put(plumbing.TreeObject, "40000", data)
}

// at returns a root that has only content, at path.
func (p *rawPack) at(path string, content item) item {
	for _, name := range slices.Backward(strings.Split(path, "/")) {
		content = p.tree(1, func(int) (string, item) { return name, content })
	}
	return content
}

// folder names content count times, by names of that length.
func (p *rawPack) folder(count, length int, content item) item {
	return p.tree(count, func(i int) (string, item) { return fmt.Sprintf("%0*d", length, i), content })
}

// listing returns a tree of exactly size bytes, which is over 4,000.
func (p *rawPack) listing(size int, file item) item {
	const step, overhead = 2000, 28
	return p.tree(size/step, func(i int) (string, item) {
		name := fmt.Sprintf("%06d", i) + xs(step-overhead-6)
		if i == 0 {
			name += xs(size % step)
		}
		return name, file
	})
}

func commitText(root item, message string, parents []item) string {
	text := "tree " + root.id + "\n"
	for _, parent := range parents {
		text += "parent " + parent.id + "\n"
	}
	person := testbed.Person.Name + " <" + testbed.Person.Email + "> 1700000000 +0000\n"
	return text + "author " + person + "committer " + person + "\n" + message
}

func (p *rawPack) commit(root item, message string, parents ...item) item {
	return p.put(plumbing.CommitObject, "", []byte(commitText(root, message, parents)))
}

// deltaBomb builds size bytes, rounded up, with one byte for each 64 KiB.
func (p *rawPack) deltaBomb(size int) *rawPack {
	const step = 64 << 10
	base, steps := plumbing.NewHash(p.blob(xs(step)).id), (size+step-1)/step
	delta := slices.Concat(binary.AppendUvarint(binary.AppendUvarint(nil, step), uint64(steps*step)), bytes.Repeat([]byte{0x80}, steps))
	return p.add(plumbing.REFDeltaObject, base[:], delta, 1)
}

func xs(count int) string { return strings.Repeat("x", count) }

// pathOf returns a path of size bytes under memory/, with no long name in it.
func pathOf(size int) string {
	path := "memory/"
	for size-len(path) > 250 {
		path += xs(240) + "/"
	}
	return path + xs(size-len(path))
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}
