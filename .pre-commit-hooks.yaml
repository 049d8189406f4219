# `system`, because an environment of pre-commit's own would come first on PATH, and hide the project's from its tests.
- id: mendloop-gate
  name: mendloop gate
  description: Refuse a commit that breaks tests, or that bends, skips or removes them to hide a failure.
  entry: mendloop gate
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
