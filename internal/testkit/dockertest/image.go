package dockertest

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Image has git, git-lfs, a shell and the common tools. Its one user beside
// root is dev, 1000.
const Image = "gitshelf.test/devbox:1"

var tools = strings.Fields(`sh git git-lfs basename cat chmod cksum cmp cp cut date dd dirname echo env false find grep head id ln ls
	mkdir mktemp mv printf ps pwd readlink rm sed seq sha256sum sleep sort stat stty tail tee test touch tr true tty uname wc xargs`)

var libraryPath = regexp.MustCompile(`\s(/\S+) \(0x`)

func (e *Engine) importImage() {
	t := e.t
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	files := e.imageFiles()
	go func() { writer.CloseWithError(writeImage(writer, files)) }()
	cmd := exec.Command("docker", "import", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", "-", Image)
	cmd.Stdin = reader
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("docker import: %v\n%s", err, output)
	}
}

// imageFile is copied from source on this machine to target.
type imageFile struct{ target, source string }

func (e *Engine) imageFiles() (files []imageFile) {
	for _, tool := range tools {
		files = append(files, imageFile{"/usr/bin/" + tool, testbed.Need(e.t, tool)})
	}
	execPath, err := exec.Command("git", "--exec-path").Output()
	check(e.t, err)
	helpers, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(execPath)), "git*"))
	check(e.t, err)
	for _, helper := range helpers {
		files = append(files, imageFile{helper, helper})
	}
	var programs []string
	for _, file := range files {
		if real, err := filepath.EvalSymlinks(file.source); err == nil && !slices.Contains(programs, real) {
			programs = append(programs, real)
		}
	}
	// ldd fails for the scripts among them, and lists the rest.
	listed, _ := exec.Command("ldd", programs...).Output()
	for _, match := range libraryPath.FindAllStringSubmatch(string(listed), -1) {
		if library := (imageFile{match[1], match[1]}); !slices.Contains(files, library) {
			files = append(files, library)
		}
	}
	return append(files, imageFile{"/bin/sh", files[0].source})
}

func writeImage(w io.Writer, files []imageFile) error {
	archive := tar.NewWriter(w)
	put := func(header tar.Header, content []byte) error {
		header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	err := errors.Join(
		put(tar.Header{Name: "/tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}, nil),
		put(tar.Header{Name: "/usr/share/git-core/templates/", Typeflag: tar.TypeDir, Mode: 0o755}, nil),
		put(tar.Header{Name: "/etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n")),
	)
	// Most of git's helpers are one program under many names.
	stored := map[string]string{}
	for _, file := range files {
		source, readErr := filepath.EvalSymlinks(file.source)
		if first, ok := stored[source]; ok {
			err = errors.Join(err, put(tar.Header{Name: file.target, Typeflag: tar.TypeSymlink, Linkname: first}, nil))
			continue
		}
		stored[source] = file.target
		var content []byte
		if readErr == nil {
			content, readErr = os.ReadFile(source)
		}
		err = errors.Join(err, readErr, put(tar.Header{Name: file.target, Mode: 0o755}, content))
	}
	return errors.Join(err, archive.Close())
}
