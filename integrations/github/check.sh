#!/usr/bin/env bash
# The step of action.yml. Keep to Bash 3.2, which macOS has.
set -euo pipefail

conclude() {
    local verdicts=(pass fail)
    echo "verdict=${verdicts[$1]:-incomplete}" >>"$GITHUB_OUTPUT"
}
trap 'conclude $?' EXIT

refuse() {
    echo "::error title=fatscope::$1"
    exit 2
}

# Prints the lines of $1 that are not blank, trimmed.
lines() {
    printf '%s\n' "$1" | sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d'
}

arguments=(check --format=github)

# add_option OPTION VALUE: nothing if VALUE is blank.
add_option() {
    local value
    value=$(lines "$2")
    [[ -z $value ]] || arguments+=("$1$value")
}

add_option_per_line() {
    local line
    while IFS= read -r line; do
        add_option "$1" "$line"
    done <<<"$2"
}

# is_given NAME VALUE. An empty list comes from an unset variable, and would weaken the gate unseen.
is_given() {
    [[ -n $(lines "$2") ]] || refuse "the input $1 is empty; was a variable unset?"
    [[ $2 != none ]]
}

if is_given expect "${INPUT_EXPECT-none}"; then add_option --expect= "$INPUT_EXPECT"; fi
if is_given gpus "${INPUT_GPUS-none}"; then add_option_per_line --gpu= "$INPUT_GPUS"; fi
add_option_per_line --driver= "${INPUT_DRIVERS:-}"
add_option --policy= "${INPUT_POLICY:-}"
add_option --build-dir= "${INPUT_BUILD_DIR:-}"
add_option --report=sarif= "${INPUT_SARIF:-}"
case ${INPUT_SUMMARY:-true} in
true) add_option --report=markdown= "${GITHUB_STEP_SUMMARY:-}" ;;
false) ;;
*) refuse "the input summary must be true or false" ;;
esac
add_option_per_line '' "${INPUT_ARGS:-}"

arguments+=(--)
paths=$(lines "${INPUT_PATHS:-}")
[[ -n $paths ]] || refuse "the input paths is empty, so nothing would be checked"
while IFS= read -r path; do
    [[ ${RUNNER_OS:-} != Windows ]] || path=${path//\\//}
    if [[ -e $path ]]; then
        arguments+=("$path")
    else
        # Expands a glob without splitting at spaces. One with no match stays, and is an error.
        IFS=
        for match in $path; do arguments+=("$match"); done
        unset IFS
    fi
done <<<"$paths"

program=${INPUT_EXECUTABLE:-fatscope}
if ! command -v "$program" >/dev/null; then
    [[ -z ${INPUT_EXECUTABLE:-} ]] || refuse "the input executable names no program"
    program=$RUNNER_TEMP/fatscope/bin/fatscope
    if ! command -v "$program" >/dev/null; then
        cargo install --locked --path "$GITHUB_ACTION_PATH/../.." --root "$RUNNER_TEMP/fatscope" ||
            refuse "cannot build fatscope; install it, or a newer Rust, in an earlier step"
    fi
fi

"$program" "${arguments[@]}"
