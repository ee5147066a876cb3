# The server on one machine. From the repository's root:
#
#   docker compose --file deploy/compose.yaml up --build --detach --wait
#
# Or replicas on PostgreSQL and S3, behind a balancer:
#
#   docker compose --file deploy/compose.yaml --profile scaled up --build --detach --wait balancer
name: gitshelf

x-gitshelf: &gitshelf
  image: ${GITSHELF_IMAGE:-gitshelf}
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile

services:
  server:
    <<: *gitshelf
    build: *build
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

  # Makes the secrets at the first start. The other images run as users of their own, so all may read them.
  secrets:
    <<: *gitshelf
    profiles: [scaled]
    build: *build
    entrypoint:
      - sh
      - -ec
      - |
        for name in master-key admin-token database-password s3-key; do
          test -s /data/$$name || head -c 32 /dev/urandom | base64 >/data/$$name
        done
    volumes: ["secrets:/data"]

  database:
    profiles: [scaled]
    image: ${GITSHELF_POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: gitshelf
      POSTGRES_PASSWORD_FILE: /secrets/database-password
    command: [postgres, -c, max_connections=300]
    volumes: ["database:/var/lib/postgresql/data", "secrets:/secrets:ro"]
    healthcheck:
      # By TCP, since the first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gitshelf]
      interval: 2s
      start_period: 2m
    depends_on: &after-secrets
      secrets: {condition: service_completed_successfully}
    restart: unless-stopped

  store:
    profiles: [scaled]
    image: ${GITSHELF_SEAWEEDFS_IMAGE:-chrislusf/seaweedfs:4.18}
    security_opt: ["no-new-privileges:true"]
    # Only S3 asks for the key, so the other parts listen on loopback.
    entrypoint:
      - sh
      - -ec
      - |
        export AWS_SECRET_ACCESS_KEY="$$(cat /secrets/s3-key)"
        exec weed -logtostderr server -dir=/data -ip=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 \
          -volume.max=0 -master.volumeSizeLimitMB=1024 -volume.preStopSeconds=0 -master.telemetry=false
    environment:
      AWS_ACCESS_KEY_ID: gitshelf
      # Take one volume file at a time, so that a small disk will do.
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1"
    # Not "store": that was MinIO's volume, whose files SeaweedFS cannot read.
    volumes: ["blobs:/data", "secrets:/secrets:ro"]
    healthcheck:
      # The first check that finds the store running makes the bucket.
      test:
        - CMD-SHELL
        - |
          has() { wget -q -O /dev/null "http://127.0.0.1:$$1"; }
          has 8333/healthz || exit 1
          has 8888/buckets/gitshelf/ && exit
          printf '%s\n' 'fs.configure -locationPrefix /buckets/gitshelf/ -fsync -apply' 's3.bucket.create -name gitshelf' |
            weed shell -master 127.0.0.1:9333
          has 8888/buckets/gitshelf/
      interval: 2s
      start_period: 2m
    depends_on: *after-secrets
    restart: unless-stopped

  replica:
    <<: *gitshelf
    profiles: [scaled]
    deploy: {replicas: 3}
    entrypoint:
      - sh
      - -ec
      - |
        export GITSHELF_MASTER_KEY="$$(cat /secrets/master-key)" GITSHELF_ADMIN_TOKEN="$$(cat /secrets/admin-token)"
        export PGPASSWORD="$$(cat /secrets/database-password)" AWS_SECRET_ACCESS_KEY="$$(cat /secrets/s3-key)"
        exec gitshelf serve
    environment:
      GITSHELF_DATA: /data/gitshelf
      GITSHELF_DATABASE: postgres://gitshelf@database/gitshelf?sslmode=disable
      GITSHELF_BLOBS: s3://gitshelf
      AWS_ENDPOINT_URL: http://store:8333
      AWS_ACCESS_KEY_ID: gitshelf
      GITSHELF_LISTEN: ":7420"
      GITSHELF_PUBLIC_URL: ${GITSHELF_PUBLIC_URL:-http://127.0.0.1:7430}
      GITSHELF_SSH_LISTEN: ":2232"
      GITSHELF_BEHIND_PROXY: "true"
      # These make the CLI in the container the admin.
      GITSHELF_URL: http://127.0.0.1:7420
      GITSHELF_TOKEN_FILE: /secrets/admin-token
    # The first two are each replica's own, and only a cache.
    volumes: [/data, /tmp, "secrets:/secrets:ro"]
    healthcheck:
      test: [CMD, gitshelf, whoami]
      interval: 5s
      start_period: 5m
    depends_on:
      database: {condition: service_healthy}
      store: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 35s

  balancer:
    profiles: [scaled]
    image: ${GITSHELF_HAPROXY_IMAGE:-haproxy:3.0}
    # Other ports than the single server's, which starts too unless a service is named.
    ports:
      - 127.0.0.1:7430:7430
      - ${GITSHELF_SSH_ADDRESS:-127.0.0.1}:2232:2232
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on:
      replica: {condition: service_healthy}
    restart: unless-stopped

volumes:
  data:
  secrets:
  database:
  blobs:
