package secretscan

import (
	"bytes"
	"crypto/sha256"
	"io"
	"iter"
)

const (
	pieceBytes = 8 << 20
	// overlap lets a credential that one piece cuts be whole in the next, also in UTF-16.
	overlap = 2 * maxSpan
)

// FindIn is Find for a text of any size, of which it holds one piece at a time.
// It ends after yielding an error.
func FindIn(text io.Reader) iter.Seq2[Finding, error] {
	return func(yield func(Finding, error) bool) {
		var piece bytes.Buffer
		var inLastPiece map[[sha256.Size]byte]bool
		for linesBefore := 0; ; {
			read, err := piece.ReadFrom(io.LimitReader(text, pieceBytes))
			if err != nil {
				yield(Finding{}, err)
				return
			}
			seen := map[[sha256.Size]byte]bool{}
			for found := range Find(piece.Bytes()) {
				seen[found.Digest] = true
				found.Line += linesBefore
				if !inLastPiece[found.Digest] && !yield(found, nil) {
					return
				}
			}
			if read < pieceBytes {
				return
			}
			inLastPiece = seen
			linesBefore += bytes.Count(piece.Next(piece.Len()-overlap), []byte("\n"))
		}
	}
}
