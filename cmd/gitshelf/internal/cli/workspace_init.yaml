# Where sandboxes run: local (confined by bubblewrap, on Linux), docker or kubernetes.
executor: local
# Without bubblewrap, and only for an agent that may read all that you can:
# isolation: none

# The shelf that each sandbox gets at $GITSHELF_SHELF. It needs a server: gitshelf serve.
# project: acme/app

git:
  credentials:
    # A run may name any repository on this host, and this entry also pushes. Narrow it,
    # as in `match: github.com/acme/`, to keep runs to your own repositories.
    - match: "github.com"
      token: GIT_TOKEN # a variable, for https URLs; while it is unset, clones are anonymous
      # sshKey: git-key # a Secret, for ssh URLs; gitshelf up then offers to make it

workspaces:
  # gitshelf workspace create dev --name first --input repo=URL
  dev:
    # image: registry.example/devbox:1 # for docker and kubernetes; it needs git and git-lfs
    # expose: [~/.nvm] # for local: more for the sandbox to read, beside /usr, /etc and /opt
    inputs:
      repo: {description: the URL of the repository to work on}
    repos:
      app: {url: {input: repo}}
    # Lets `gitshelf workspace push` publish the branch. Over https, GIT_TOKEN must then be set.
    # With {agent: true} in place of true, so does `git push` in the sandbox.
    # pushes: {app: true}
