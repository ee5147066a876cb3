image: registry.example/reviewer:2
repos:
  target: open
