name: Backfill
on:
  workflow_dispatch:
    inputs:
      range:
        description: OLDER..NEWER, or a branch
        default: main
      shards:
        description: How many jobs, up to 256
        default: "8"
      bench:
        description: A pattern of benchmarks. Empty for one of each kind, "." for all.
permissions: {}
cache-mode: none
env:
  TORCHRL_SOURCE: ${{ vars.TORCHRL_SOURCE }}
  TENSORDICT_SOURCE: ${{ vars.TENSORDICT_SOURCE }}
  READ_TOKEN: ${{ secrets.READ_TOKEN }}
jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      range: ${{ steps.plan.outputs.range }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: plan
        run: python -m torchrl_asv.workflows plan-backfill
        env:
          RANGE: ${{ inputs.range }}
          SHARDS: ${{ inputs.shards }}
          BENCH: ${{ inputs.bench }}

  measure:
    needs: plan
    runs-on: ${{ vars.BENCHMARK_RUNNER || 'ubuntu-24.04' }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # GitHub ends a job after 360 minutes, and the artifact has to be out by then.
      - run: python -m torchrl_asv.workflows measure-shard
        timeout-minutes: 335
        env:
          RANGE: ${{ needs.plan.outputs.range }}
          SHARD: ${{ matrix.shard }}
          BENCH: ${{ inputs.bench }}
          BUDGET: 320m
          TORCHRL_ASV_MACHINE_KIND: ${{ runner.environment == 'github-hosted' && 'github-hosted' || '' }}
      - run: python -m torchrl_asv.workflows pack
        if: ${{ !cancelled() }}
        env:
          WORKER: shard-${{ strategy.job-index }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: results-${{ strategy.job-index }}
          path: artifacts
          overwrite: true

  store:
    needs: [plan, measure]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    uses: ./.github/workflows/store.yml
    permissions:
      contents: write
      pages: write
    secrets:
      READ_TOKEN: ${{ secrets.READ_TOKEN }}
    with:
      range: ${{ needs.plan.outputs.range }}
      advance: false
