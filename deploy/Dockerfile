# The server, the operator and the cache agent. From the repository's root:
#
#   docker build --file deploy/Dockerfile --tag gitshelf .

# An image with Go, or one that has the programs in /out already.
ARG BUILDER=golang:1.26
# Debian 12 or newer, or an image based on it.
ARG BASE=debian:12-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN test -d /out || go mod download
COPY . .
RUN test -d /out || CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/ ./cmd/...

FROM ${BASE}
ARG PACKAGES="ca-certificates git git-lfs gpg gpg-agent openssh-client"
# ssh refuses to run as a user who has no name. The links in /etc/ssl/certs repeat the
# bundle beside them, and git would read them all again at each connection.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/* \
 && find /etc/ssl/certs -type l -delete \
 && groupadd --gid 65532 gitshelf \
 && useradd --uid 65532 --gid 65532 --no-log-init --create-home gitshelf \
 && install --directory --owner 65532 --group 65532 /data
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
EXPOSE 7420 2222
ENTRYPOINT ["gitshelf"]
