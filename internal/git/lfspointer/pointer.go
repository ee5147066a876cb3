// Package lfspointer reads and writes Git LFS pointers.
package lfspointer

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes is a length that every pointer is below.
const MaxBytes = 1024

const currentVersion = "https://git-lfs.github.com/spec/v1"

var (
	versions         = []string{currentVersion, "https://hawser.github.com/spec/v1", "http://git-media.io/v/2"}
	oidPattern       = regexp.MustCompile(`^[0-9a-f]{64}$`)
	extensionPattern = regexp.MustCompile(`^ext-[0-9]-\w\S* sha256:[0-9a-f]{64}$`)
)

// Pointer names an object by its SHA-256, in lower-case hex, and its size.
type Pointer struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// To returns the pointer that names content.
func To(content []byte) Pointer {
	sum := sha256.Sum256(content)
	return Pointer{OID: hex.EncodeToString(sum[:]), Size: int64(len(content))}
}

// Valid reports whether p can name an object.
func (p Pointer) Valid() bool { return p.Size >= 0 && oidPattern.MatchString(p.OID) }

// PathIn is where git-lfs keeps a valid object in a storage folder.
func (p Pointer) PathIn(storage string) string {
	return filepath.Join(storage, "objects", p.OID[:2], p.OID[2:4], p.OID)
}

// Encode returns the file that stands for the object in git. An empty file
// stands for itself.
func (p Pointer) Encode() []byte {
	if p.Size == 0 {
		return []byte{}
	}
	return fmt.Appendf(nil, "version %s\noid sha256:%s\nsize %d\n", currentVersion, p.OID, p.Size)
}

// Parse takes what git-lfs takes for a pointer, which is more than it
// writes: older versions, extensions, CRLF and blank lines. An empty file names
// no object, so it is no pointer here, though it is in order at an LFS path.
func Parse(data []byte) (Pointer, bool) {
	if len(data) >= MaxBytes {
		return Pointer{}, false
	}
	lines := requiredLines(string(bytes.TrimSpace(data)))
	if len(lines) != 3 {
		return Pointer{}, false
	}
	version, hasVersion := strings.CutPrefix(lines[0], "version ")
	oid, hasOID := strings.CutPrefix(lines[1], "oid sha256:")
	digits, hasSize := strings.CutPrefix(lines[2], "size ")
	size, err := strconv.ParseInt(digits, 10, 64)
	p := Pointer{OID: oid, Size: size}
	if !hasVersion || !hasOID || !hasSize || err != nil || !slices.Contains(versions, version) || !p.Valid() {
		return Pointer{}, false
	}
	return p, true
}

// requiredLines drops blank lines, and the extensions that precede the size.
func requiredLines(text string) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSuffix(line, "\r")
		if line != "" && (len(lines) >= 3 || !extensionPattern.MatchString(line)) {
			lines = append(lines, line)
		}
	}
	return lines
}
