- id: memory-check
  name: Check agent memory
  description: Stops a commit that makes an entry stale, or adds a secret or a malformed entry to the memory.
  entry: memory-skill check --base HEAD
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
