name: torchrl-asv
description: >-
  Judges the speed of a pull request of TorchRL or tensordict, or of your own script on TorchRL's
  newest nightly. It writes the job summary, and passes only on a settled verdict.
inputs:
  script:
    description: A file of your checkout to time, instead of reviewing a pull request.
  arguments:
    description: The script's arguments, quoted as in a shell.
  python:
    description: An interpreter or virtualenv with your own packages, instead of the pinned stack.
  base:
    description: >-
      With a script, the version to compare with: `latest` by default. Otherwise the commit of the
      pull request's target: the event's by default.
  head:
    description: >-
      With a script, the version to try: `nightly` by default. Otherwise the pull request's commit:
      the event's by default.
  repository:
    description: OWNER/NAME of the TorchRL or tensordict repository that the pull request is in.
    default: ${{ github.repository }}
  token:
    description: A token that may read that repository. Only the step that fetches gets it.
    default: ${{ github.token }}
  bench:
    description: A pattern of benchmarks. Empty for those that the diff reaches.
  budget:
    description: How long to measure at most, such as 30m.
  artifact:
    description: The name of the artifact with the reports. Each job of a run needs its own.
    default: torchrl-asv-comparison
runs:
  using: composite
  steps:
    # Elsewhere a fork's code can reach nothing that the fork could not reach by itself.
    - if: >-
        inputs.script == '' && github.event.pull_request &&
        github.event.pull_request.head.repo.full_name != github.repository &&
        (runner.environment != 'github-hosted' || github.event_name != 'pull_request') &&
        github.event.label.name != 'benchmark'
      run: |
        tee -a "$GITHUB_STEP_SUMMARY" <<'END'
        ### Not measured: nobody has approved this commit of a fork

        It would run on a self-hosted runner, or outside a `pull_request` event. Read the change,
        and then add the label `benchmark`. If the label is there, remove it first.
        END
        exit 2
      shell: bash
    - id: python
      uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.11"
        update-environment: false
    - id: fetch
      if: inputs.script == ''
      run: '"$GITHUB_ACTION_PATH/.github/step" fetch-change'
      shell: bash
      env:
        TOOLING_PYTHON: ${{ steps.python.outputs.python-path }}
        REPOSITORY: ${{ inputs.repository }}
        BASE: ${{ inputs.base || github.event.pull_request.base.sha }}
        HEAD: ${{ inputs.head || github.event.pull_request.head.sha }}
        GITHUB_TOKEN: ${{ inputs.token }}
    - id: measure
      run: '"$GITHUB_ACTION_PATH/.github/step" measure-change'
      shell: bash
      env:
        TOOLING_PYTHON: ${{ steps.python.outputs.python-path }}
        CLONE: ${{ steps.fetch.outputs.clone }}
        BASE: ${{ steps.fetch.outputs.base || inputs.base || 'latest' }}
        HEAD: ${{ steps.fetch.outputs.head || inputs.head || 'nightly' }}
        SCRIPT: ${{ inputs.script }}
        ARGUMENTS: ${{ inputs.arguments }}
        INTERPRETER: ${{ inputs.python }}
        BENCH: ${{ inputs.bench }}
        BUDGET: ${{ inputs.budget }}
    - if: ${{ !cancelled() && steps.measure.outputs.reports != '' }}
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.measure.outputs.reports }}
        overwrite: true
