version: 1
rules:
  - id: leave-production
    text: Never edit config/production.toml
    reason: It is live as soon as it is merged.
    forbid:
      paths: [config/production.toml]
