name: Pull request
on:
  workflow_dispatch:
    inputs:
      pull-request:
        description: Its number or URL
        required: true
      repository:
        description: The repository that it is in
        default: pytorch/rl
      bench:
        description: A pattern of benchmarks. Empty for those that the diff reaches.
  workflow_call:
    inputs:
      pull-request:
        description: Its number, in the calling repository
        type: string
        required: true
      observatory:
        description: OWNER/NAME of the repository that holds this workflow
        type: string
        required: true
      observatory-ref:
        description: The commit of it to use
        type: string
        required: true
      bench:
        description: A pattern of benchmarks. Empty for those that the diff reaches.
        type: string
    secrets:
      COMMENT_TOKEN:
        description: To comment as someone else than the workflow
        required: false
permissions: {}
cache-mode: none
concurrency:
  group: torchrl-asv-${{ inputs.repository }}-${{ inputs.pull-request }}
  cancel-in-progress: true
env:
  REPOSITORY: ${{ inputs.repository || github.repository }}
  BENCH: ${{ inputs.bench }}
jobs:
  resolve:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: read
    outputs:
      number: ${{ steps.resolve.outputs.number }}
      base: ${{ steps.resolve.outputs.base }}
      head: ${{ steps.resolve.outputs.head }}
      source: ${{ steps.resolve.outputs.source }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
      - uses: ./.github/actions/install
      - id: resolve
        run: python -m torchrl_asv.workflows resolve-pull-request
        env:
          PULL_REQUEST: ${{ inputs.pull-request }}
          EVENT_NUMBER: ${{ github.event.pull_request.number }}
          EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
          GITHUB_TOKEN: ${{ github.token }}

  measure:
    needs: resolve
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows measure-pull-request
        env:
          BASE: ${{ needs.resolve.outputs.base }}
          HEAD: ${{ needs.resolve.outputs.head }}
          TORCHRL_SOURCE: ${{ needs.resolve.outputs.source }}
          TORCHRL_ASV_TORCH_BACKEND: cpu
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: torchrl-asv-comparison
          path: artifacts
          overwrite: true

  report:
    needs: [resolve, measure]
    if: ${{ !cancelled() && needs.resolve.result == 'success' }}
    # A number and a URL make two groups above, and there is one comment.
    concurrency: torchrl-asv-comment-${{ needs.resolve.outputs.number }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        if: needs.measure.result == 'success'
        with:
          name: torchrl-asv-comparison
          path: artifacts
      - run: python -m torchrl_asv.workflows report-pull-request
        env:
          NUMBER: ${{ needs.resolve.outputs.number }}
          BASE: ${{ needs.resolve.outputs.base }}
          HEAD: ${{ needs.resolve.outputs.head }}
          MEASURING_RUN: ${{ github.run_id }}
          GITHUB_TOKEN: ${{ secrets.COMMENT_TOKEN || github.token }}
          HAS_COMMENT_TOKEN: ${{ secrets.COMMENT_TOKEN != '' }}
