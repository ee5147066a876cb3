image: {repository: "registry.example:5000/gitshelf", tag: "1"}
server: {existingSecret: keys}
