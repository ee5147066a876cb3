apiVersion: v2
name: gitshelf
description: A git server, node cache and sandbox operator for coding agents
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
