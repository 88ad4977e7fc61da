# Called on `workflow_run`, whose token may comment on a fork's pull request. It runs no measured code.
name: Comment on a pull request
on:
  workflow_call:
    inputs:
      observatory:
        description: OWNER/NAME of the repository that holds this workflow
        type: string
        required: true
      observatory-ref:
        description: The commit of it to use
        type: string
        required: true
    secrets:
      READ_TOKEN:
        description: To read private repositories other than the calling one
        required: false
permissions: {}
cache-mode: none
env:
  REPOSITORY: ${{ github.repository }}
jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.conclusion == 'success' ||
      github.event.workflow_run.conclusion == 'failure')
    concurrency: torchrl-asv-comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory }}
          ref: ${{ inputs.observatory-ref }}
          token: ${{ secrets.READ_TOKEN || github.token }}
      - uses: ./.github/actions/install
      - id: resolve
        run: python -m torchrl_asv.workflows resolve-run
        env:
          HEAD: ${{ github.event.workflow_run.head_sha }}
          HEAD_OWNER: ${{ github.event.workflow_run.head_repository.owner.login }}
          HEAD_BRANCH: ${{ github.event.workflow_run.head_branch }}
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        # With no artifact, the comment says that there is no verdict.
        continue-on-error: true
        with:
          name: torchrl-asv-comparison
          path: artifacts
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: python -m torchrl_asv.workflows report-run
        if: steps.resolve.outputs.number != ''
        env:
          NUMBER: ${{ steps.resolve.outputs.number }}
          BASE: ${{ steps.resolve.outputs.base }}
          HEAD: ${{ steps.resolve.outputs.head }}
          MEASURING_RUN: ${{ github.event.workflow_run.id }}
          GITHUB_TOKEN: ${{ github.token }}
