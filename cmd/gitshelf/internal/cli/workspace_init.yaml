# Where sandboxes run: local (folders, which isolate nothing), docker or kubernetes.
executor: local

# The shelf that each sandbox gets at /project. It needs a server: gitshelf serve.
# project: acme/app

git:
  credentials:
    # This entry matches every repository, and it also pushes. Narrow it, as in
    # `match: github.com/acme/`, before anything untrusted can start a run:
    # until then, a run can have the token sent to any host that it names.
    - match: "*"
      token: GIT_TOKEN # a variable, for https URLs; while it is unset, clones are anonymous
      sshKey: git-key # a Secret, for ssh URLs; gitshelf up offers to make it

workspaces:
  # gitshelf workspace create dev --name first --input repo=URL
  dev:
    # image: registry.example/devbox:1 # for docker and kubernetes; it needs git and git-lfs
    inputs:
      repo: {description: the URL of the repository to work on}
    repos:
      app: {url: {input: repo}}
    # Lets `gitshelf workspace push` publish the branch. Over https, GIT_TOKEN must then be set.
    # pushes: {app: true}
