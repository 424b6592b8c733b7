name: callpact
description: Check contracts, and compare schemas and tool lists with the base of a pull request
inputs:
  contracts:
    description: Contracts or folders for `callpact check`, one a line. If neither this nor `files` is given, it is `.`
    default: ""
  files:
    description: Schemas or tool lists for `callpact diff --against`, one a line
    default: ""
  against:
    description: The revision to compare with. By default it is the base of the pull request, or what the push replaced
    default: ""
  accept-file:
    description: A file with the ids of the breaking changes that are meant
    default: ""
  diff-options:
    description: Further arguments of `callpact diff`, one a line
    default: ""
  command:
    description: The callpact program. By default it is the one on the PATH, or else one that is built from this action's source
    default: ""
  working-directory:
    description: The folder that all paths count from
    default: "."
runs:
  using: composite
  steps:
    # Inputs reach the script as variables, so that no shell reads them as code.
    - run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_CONTRACTS: ${{ inputs.contracts }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_ACCEPT_FILE: ${{ inputs.accept-file }}
        INPUT_DIFF_OPTIONS: ${{ inputs.diff-options }}
        INPUT_COMMAND: ${{ inputs.command }}
        BASE_COMMIT: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
