name: sdkpack
description: Installs a prebuilt sdkpack on Linux or macOS, and runs it.

inputs:
  args:
    description: What to run, such as `pack --strict`. Quotes group words, and nothing is expanded. Empty only installs.
    default: ""
  version:
    description: The release to install, such as `v0.3.0`. By default the one that this action is from.
    default: ""
  working-directory:
    description: Where to run it.
    default: .

runs:
  using: composite
  steps:
    - name: Install sdkpack
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version }}
      run: |
        own_version=v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        assets=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/${VERSION:-$own_version}
        "$GITHUB_ACTION_PATH/scripts/install-release" "$assets" "$RUNNER_TEMP/sdkpack"
        echo "$RUNNER_TEMP/sdkpack" >>"$GITHUB_PATH"
    - name: Run sdkpack
      if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: |
        xargs sdkpack <<<"$ARGS"
