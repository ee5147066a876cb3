package trust

// Files returns the absolute paths that Load would make the same roots of.
func (r Roots) Files() (files []string) {
	for _, private := range r.private {
		files = append(files, private.file)
	}
	return files
}
