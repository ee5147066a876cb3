---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: repos.gitshelf.dev
spec:
  group: gitshelf.dev
  names:
    categories:
    - gitshelf
    kind: Repo
    listKind: RepoList
    plural: repos
    singular: repo
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Repo is a code repository that the namespace's sandboxes can attach. Nodes
          probe it at once, and each clones it when a sandbox there first needs it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: RepoSpec says where a repository is, and what opens it.
            properties:
              interval:
                default: 5m
                description: |-
                  Interval is the time between fetches on a node whose sandboxes use the
                  repository, give or take a fifth.
                maxLength: 32
                pattern: ^([0-9]{1,4}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: give at least 1s
                  rule: duration(self) >= duration('1s')
              lfsStores:
                description: |-
                  LFSStores cover the stores that the repository's .lfsconfig may name. One that
                  none of them covers is never asked, unless it is the repository's own.
                items:
                  description: LFSStore admits the LFS stores under a prefix. The
                    longest match wins.
                  properties:
                    match:
                      description: Match is a host with any folders, such as lfs.example.com/acme/.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    secretRef:
                      description: |-
                        SecretRef names a Secret like the secretRef beside this list. Without it,
                        the store gets no credential.
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - match
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              secretRef:
                description: |-
                  SecretRef names a Secret with Flux's keys: username and password, or
                  bearerToken, and perhaps ca.crt; or identity and known_hosts; or those of a
                  GitHub App, from githubAppID on. If it has the key match, the URL must be
                  under that prefix. Without it, clones are anonymous.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              url:
                description: URL is an https, http, ssh or git URL, or git@HOST:PATH.
                  It holds no password.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: give an https or ssh URL, such as https://github.com/acme/app.git
                  rule: self.matches('^(?i)(https?|ssh|git)://[^/]') || self.matches('^[^-/:][^/:]*:[^/:]')
                    || self.matches('^[^-/:][^/:]*:/[^/]')
                - message: take the password out of the URL, and name a Secret with
                    username and password in secretRef
                  rule: '!self.matches(''^[^/]*://[^/]*:[^/]*@'')'
            required:
            - url
            type: object
          status:
            description: RepoStatus is what the nodes and the operator report.
            properties:
              conditions:
                description: |-
                  Conditions has Ready, which is true when a node has reached the
                  repository as it is now described, and none has failed to.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                description: Counts sums Nodes up.
                properties:
                  failing:
                    format: int32
                    type: integer
                  holding:
                    format: int32
                    type: integer
                  reached:
                    format: int32
                    type: integer
                required:
                - failing
                - holding
                - reached
                type: object
              lastAttachTime:
                description: LastAttachTime is when a sandbox last started with the
                  repository.
                format: date-time
                type: string
              nodes:
                description: |-
                  Nodes has an entry for each prober, and for each node that holds it or fails to
                  fetch it. A node writes its own.
                items:
                  description: RepoNode is one node's view of a repository.
                  properties:
                    generation:
                      description: Generation is that of the Repo which this entry
                        describes.
                      format: int64
                      type: integer
                    lastError:
                      description: LastError is git's, if the last probe or fetch
                        failed.
                      type: string
                    lastFetch:
                      description: |-
                        LastFetch is when a fetch last succeeded. To spare the API server, it lags
                        by up to an hour while nothing else changes, and on a node that is no prober for as long.
                      format: date-time
                      type: string
                    name:
                      description: Name is the node's.
                      type: string
                    present:
                      description: Present is true while the node holds a copy.
                      type: boolean
                    probeRequest:
                      description: |-
                        ProbeRequest repeats the Repo's annotation gitshelf.dev/probe. Giving that a
                        new value makes the probers probe again.
                      type: string
                    probed:
                      description: Probed is true once the node has reached the remote.
                      type: boolean
                    synced:
                      description: Synced is true when the copy's last fetch succeeded.
                      type: boolean
                  required:
                  - generation
                  - name
                  - present
                  - probed
                  - synced
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              probers:
                description: 'Probers are the nodes that probe it: all that run the
                  cache agent, or three if there are over twenty.'
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
