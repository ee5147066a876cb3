# The server on one machine. From the repository's root:
#
#   docker compose --file deploy/compose.yaml up --build --detach --wait
name: gitshelf

services:
  server:
    image: ${GITSHELF_IMAGE:-gitshelf}
    pull_policy: never
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve]
    environment:
      GITSHELF_DATA: /data/gitshelf
      GITSHELF_LISTEN: ":7420"
      GITSHELF_PUBLIC_URL: ${GITSHELF_PUBLIC_URL:-http://127.0.0.1:7420}
      GITSHELF_SSH_LISTEN: ":2222"
      # Plain HTTP is published on loopback only. Other machines need a proxy that ends TLS.
      GITSHELF_BEHIND_PROXY: "true"
    ports:
      - 127.0.0.1:7420:7420
      - ${GITSHELF_SSH_ADDRESS:-127.0.0.1}:2222:2222
    volumes:
      - data:/data
      # Large fetch requests wait here, on disk.
      - /tmp
    healthcheck:
      test: [CMD, gitshelf, whoami]
      interval: 5s
      start_period: 5m
    restart: unless-stopped
    # Longer than the server waits for pushes to finish.
    stop_grace_period: 35s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
