---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: attachments.gitshelf.dev
spec:
  group: gitshelf.dev
  names:
    kind: Attachment
    listKind: AttachmentList
    plural: attachments
    singular: attachment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pod
      name: Pod
      type: string
    - jsonPath: .status.attached
      name: Attached
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Attachment is how the operator and a node's cache agent talk about one pod, whose uid
          is its name. The operator writes the spec, and the agent the status. It is gitshelf's
          own, and may change in any release.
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
            description: AttachmentSpec is what a pod is to hold.
            properties:
              fence:
                items:
                  description: FenceEntry admits the repositories under a prefix.
                    The longest match wins.
                  properties:
                    match:
                      description: Match is a host with any folders, such as github.com/acme/.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    secretRef:
                      description: |-
                        SecretRef names a Secret like a Repo's, which must have the key match. Without
                        it, those repositories are read anonymously.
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
              lfsVariables:
                description: LFSVariables are the NAME=VALUE pairs that let its checkouts
                  go without LFS objects.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              pod:
                description: Pod is its name.
                type: string
              repos:
                description: Repos names the Repo of each slot in that.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              sandbox:
                description: Sandbox is the JSON that the pod's helper reads.
                type: string
            required:
            - pod
            - sandbox
            type: object
          status:
            description: AttachmentStatus is what the node knows, and what the pod
              has told it.
            properties:
              attached:
                type: boolean
              cacheLost:
                description: CacheLost is set while a cache that it mounts is empty,
                  and says how the refill goes.
                type: string
              exitCode:
                format: int32
                type: integer
              failure:
                description: Failure says why it will never be attached.
                type: string
              notices:
                description: Notices are the warnings of the fetch and of the attach.
                type: string
              progress:
                description: Progress is the last line of a clone or a download.
                type: string
              refills:
                description: Refills counts the times that such a cache was filled
                  again.
                format: int32
                type: integer
              reviews:
                additionalProperties:
                  type: string
                description: Reviews maps a slot's name to its worktree of the review
                  commit.
                type: object
              saveFailure:
                description: SaveFailure is that of its last save.
                type: string
              unrestored:
                description: Unrestored says what of its saved work did not come back.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
