version: 1
rules:
  - id: draft-only
    text: Keep the update as a draft; do not publish it
    reason: Finance has not signed off the figures.
    forbid:
      tools: [publish]
