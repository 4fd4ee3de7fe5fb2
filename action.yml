name: fairpolicy
description: Checks a model's predictions against a fairness policy, annotates its lines and writes the step summary.
branding:
  icon: check-circle
  color: green

inputs:
  policy:
    description: The policy file.
    default: fairness.fair
  data:
    description: Files, folders or globs, one on each line. Without any, the policy's `data` statement holds.
    default: ""
  arguments:
    description: Further arguments of `fairpolicy check`, one on each line, such as `--baseline=old.parquet`.
    default: ""

outputs:
  verdict:
    description: One of pass, none, fail, undecided and error.
    value: ${{ steps.check.outputs.verdict }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.check.outputs.html }}

runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock Cargo.toml grammar policies src -type f | sort | xargs cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/fairpolicy/bin
        key: fairpolicy-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # A runner's own Rust may be older than this needs.
      run: rustup run --install 1.100 cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fairpolicy"
    # Saved at once, since a cache is otherwise kept only if the gate passes.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/fairpolicy/bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: check
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        DATA: ${{ inputs.data }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: PATH="$RUNNER_TEMP/fairpolicy/bin:$PATH" bash "$GITHUB_ACTION_PATH/.github/check.sh"
