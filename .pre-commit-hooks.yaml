- id: lapse-check
  name: lapse check
  description: Refuses a commit that adds code, or changes a path, that the ledger forbids.
  language: python
  entry: bash -o pipefail -c 'git diff --cached --no-color --no-ext-diff | lapse check "$@"' lapse-check
  pass_filenames: false
  # Otherwise a commit that only deletes files would not be checked.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2"
