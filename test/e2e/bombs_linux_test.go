package e2e

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

// rawPack is written by hand, since git would make none of these.
type rawPack struct {
	objects int
	entries bytes.Buffer
}

// add writes count times data. base is set for a delta.
func (p *rawPack) add(kind plumbing.ObjectType, base, data []byte, count int) *rawPack {
	size := len(data) * count
	p.objects++
	p.entries.Write(append(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4)), base...))
	deflater, _ := zlib.NewWriterLevel(&p.entries, zlib.BestSpeed)
	for range count {
		_, _ = deflater.Write(data)
	}
	_ = deflater.Close()
	return p
}

func (p *rawPack) String() string {
	whole := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(p.objects)), p.entries.Bytes()...)
	checksum := sha1.Sum(whole)
	return string(append(whole, checksum[:]...))
}

// deltaBomb builds size bytes, rounded up, with one byte for each 64 KiB.
func deltaBomb(size int64) *rawPack {
	const step = 64 << 10
	base, steps := make([]byte, step), (size+step-1)/step
	id := plumbing.ComputeHash(plumbing.BlobObject, base)
	delta := slices.Concat(binary.AppendUvarint(binary.AppendUvarint(nil, step), uint64(steps*step)), bytes.Repeat([]byte{0x80}, int(steps)))
	return new(rawPack).add(plumbing.BlobObject, nil, base, 1).add(plumbing.REFDeltaObject, id[:], delta, 1)
}

func TestLimits_defaultsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	p := create(t, testbed.Start(t, testbed.Options{Measured: true}), "acme/app", gitshelf.KindShelf)
	// Its git processes inherit the cap.
	must(0, unix.Prlimit(p.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 400 << 20, Max: 400 << 20}, nil))(t)
	limits, megabyte := gitserver.DefaultLimits(), make([]byte, 1<<20)
	for want, pack := range map[string]*rawPack{
		"--max-objects":       {objects: limits.Objects + 1},
		"--max-inflated-size": deltaBomb(limits.InflatedBytes),
		"over 512 MiB":        deltaBomb(512<<20 + 1),
		"delta, commit or":    deltaBomb(limits.InflatedBytes / 2),
		"5.0 MiB":             new(rawPack).add(plumbing.BlobObject, nil, megabyte, 500),
	} {
		_, answer := p.post("git-receive-pack", packet(zeros+" "+strings.Repeat("1", 40)+" refs/heads/x\x00report-status side-band-64k")+"0000"+pack.String())
		contains(t, answer, want)
	}
	nothingIsLeft(p)
	lacks(t, p.Log(), "level=ERROR")
	a := p.agent("a")
	a.Save("memory/after.md", "# Still serving\n")
	a.Git("push")
}
