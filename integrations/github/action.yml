name: fatscope check
description: Fail a release whose GPU code falls short of its targets

inputs:
  paths:
    description: Binaries, packages or directories, one per line; globs, `**` too, are expanded
    required: true
  expect:
    description: The targets the compiler was asked for, as your build spells them
    default: none
  gpus:
    description: The GPUs it must run on, such as "A100, H100, MI300X"
    default: none
  drivers:
    description: The oldest drivers it must run on, one per line
  policy:
    description: The policy file, if not fatscope.toml or pyproject.toml
  build-dir:
    description: A folder whose compile_commands.json or CMakeCache.txt gives the targets
  args:
    description: More arguments for `fatscope check`, one per line
  published:
    description: Whether to compare each wheel with the release before it on the package index too
    default: "false"
  diff-args:
    description: More arguments for `fatscope diff --published`, one per line
  index-url:
    description: The package indexes, one per line, if not those that pip or uv is set up for
  sarif:
    description: Also write a SARIF report to this file
  summary:
    description: Whether to add the findings to the job summary
    default: "true"
  comment:
    description: Whether to post the findings on the pull request, updating the earlier comment
    default: "false"
  token:
    description: The token to comment with
    default: ${{ github.token }}
  working-directory:
    description: The folder that paths are relative to, and where the policy is looked for
    default: .
  executable:
    description: The program to run. By default the one on PATH, or else one built with cargo

outputs:
  verdict:
    description: pass, fail or incomplete
    value: ${{ steps.check.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables, so that none is ever read as shell code.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_EXPECT: ${{ inputs.expect }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_DRIVERS: ${{ inputs.drivers }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_BUILD_DIR: ${{ inputs.build-dir }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PUBLISHED: ${{ inputs.published }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
        INPUT_INDEX_URL: ${{ inputs.index-url }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_MATRIX: ${{ toJSON(matrix) }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"
