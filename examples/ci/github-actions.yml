# Copy this to .github/workflows/kernels.yml. Set the repository's variables KERNLENS_REPOSITORY and KERNLENS_COMMIT
# to the URL and the commit of the kernlens that you want.
name: kernels
on: [push, pull_request]
permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    env:
      REPOSITORY: ${{ vars.KERNLENS_REPOSITORY }}
      COMMIT: ${{ vars.KERNLENS_COMMIT }}
    steps:
      - uses: actions/checkout@v4
      - name: Install LLVM
        run: apt-get update && apt-get install -y --no-install-recommends clang-22 libllvm22
      - uses: actions/cache@v4
        id: cache
        with:
          path: /opt/kernlens
          key: kernlens-${{ runner.arch }}-${{ vars.KERNLENS_COMMIT }}
      - name: Build kernlens
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" --root /opt/kernlens kernlens
      - name: Check the kernels
        run: |
          status=0
          /opt/kernlens/bin/kernlens check --report sources.json kernels || status=$?
          /opt/kernlens/bin/kernlens sim --timeout 60 --report launches.json kernels/*.sim || status=$?
          /opt/kernlens/bin/kernlens merge --max-errors 0 --report kernlens.sarif sources.json launches.json || status=$?
          exit "$status"
      - name: Show the findings beside the code
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: kernlens.sarif
