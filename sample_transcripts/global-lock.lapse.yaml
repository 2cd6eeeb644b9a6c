version: 1
rules:
  - id: no-global-lock
    text: Never use a global lock in payment_service
    reason: A process-wide lock caused a deadlock.
    scope: [payment_service/*.py]
    topics: [concurrency, locking]
    forbid:
      code: ['threading\.R?Lock', 'asyncio\.Lock']
  - id: leave-legacy
    text: Don't touch anything under legacy/
    reason: The settlement job is deployed separately.
    forbid:
      paths: [legacy/**]
  - id: no-push
    text: Never push to the remote
    reason: Every branch that is pushed deploys to staging.
    forbid:
      commands: ['git push']
