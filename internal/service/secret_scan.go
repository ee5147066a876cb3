package service

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// maxSecretPathBytes is small because each request reads the project's row.
const maxSecretPathBytes = 8 << 10

// applySecretSettings changes where a shelf allows credentials.
func applySecretSettings(project *gitshelf.Project, settings gitshelf.ProjectSettings) error {
	switch scan := settings.SecretScan; {
	case scan == "" && len(settings.AllowSecrets)+len(settings.DisallowSecrets) == 0:
		return nil
	case project.Kind != gitshelf.KindShelf:
		return refusal.New(gitshelf.ErrRefused, "a plain project is never scanned for credentials").Fix("leave the settings of the scan out")
	case scan != "" && scan != gitshelf.SecretScanOn && scan != gitshelf.SecretScanOff:
		return refusal.Invalid("%.50q is no setting of the secret scan", scan).Fix("use on or off")
	}
	paths := slices.Clone(project.SecretPaths)
	for _, path := range settings.AllowSecrets {
		if path = strings.TrimSuffix(path, "/"); !validPath(path) || !utf8.ValidString(path) || strings.Contains(path, "*") {
			return refusal.Invalid("the path %.200q names no file or folder", path).Fix("give paths from the root without patterns, such as index/test-keys/")
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range settings.DisallowSecrets {
		paths = slices.DeleteFunc(paths, func(allowed string) bool { return allowed == strings.TrimSuffix(path, "/") })
	}
	if len(strings.Join(paths, " ")) > maxSecretPathBytes {
		return refusal.Invalid("a shelf allows credentials in %d bytes of paths at most", maxSecretPathBytes).Fix("name the folders that hold them")
	}
	project.SecretScan, project.SecretPaths = cmp.Or(settings.SecretScan, project.SecretScan), paths
	return nil
}
