version: 1
rules:
  - id: leave-legacy
    text: Don't touch anything under legacy/
    reason: The accounting export has been audited as it stands.
    forbid:
      paths: [legacy/**]
