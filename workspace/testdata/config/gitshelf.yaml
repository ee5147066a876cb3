executor: docker
project: acme/app
secrets: /etc/gitshelf/secrets
cache: {interval: 90s, ttl: 2d}
git:
  credentials:
    - match: github.com/acme/
      token: ACME_GIT_TOKEN
      sshKey: acme-deploy-key
      push: {token: ACME_PUSH_TOKEN}
      sign: {sshKey: acme-signing, name: Acme Bot, email: bot@acme.example}
    - match: git.example
      basicAuth: example-login
      committer: {name: Zoë Bot, email: bot@git.example}
workspaces:
  fix:
    image: registry.example/devbox:1
    command: [agent, --once]
    env: {LEVEL: 1.10}
    user: "1000:1000"
    workGroup: 0
    podTemplate: {runtimeClassName: gvisor, nodeSelector: {pool: "1"}, tolerations: [{key: spot, operator: Exists, tolerationSeconds: 30}]}
    resources: {cpu: 500m, memory: 2Gi}
    secrets: {model-key: /run/model}
    token: {access: write, paths: [memory/, "demand/{demand}/"], ttl: 1h}
    inputs: {repo: {}, base: {default: main}}
    repos:
      target: {url: {input: repo}, ref: {input: base}}
      docs: {url: https://github.com/acme/handbook.git, ref: v3}
    pushes: {target: {sign: true}}
  review:
    use: packages/review.yaml
    customize: {repos: {target: "git@github.com:acme/app.git"}}
