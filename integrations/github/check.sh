#!/usr/bin/env bash
# The step of action.yml. Keep to Bash 3.2, which macOS has.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=paths.sh
source "$here/paths.sh"

work=$(mktemp -d)
report=$work/report.md
: >"$report"

# A failure of this script is no verdict, even with status 1.
worst=0
# shellcheck disable=SC2329 # The trap calls it.
conclude() {
    local verdicts=(pass fail) status=$(($1 == worst ? worst : 2))
    echo "verdict=${verdicts[status]:-incomplete}" >>"$GITHUB_OUTPUT"
    if [[ ${INPUT_SUMMARY:-true} != false && -n ${GITHUB_STEP_SUMMARY:-} ]]; then
        cat "$report" >>"$GITHUB_STEP_SUMMARY"
    fi
    # A fork's token cannot write, and that is no fault of the build.
    if [[ ${INPUT_COMMENT:-false} == true ]] && ! bash "$here/comment.sh" "$report"; then
        echo "::warning title=fatscope::cannot comment; that needs curl, jq and pull-requests: write"
    fi
    rm -r "$work"
    exit "$status"
}
trap 'conclude $?' EXIT

# Gives the text on standard input as the reason that there is no verdict.
explain() {
    local reason
    reason=$(tr -d '\r' | tail -n 40)
    printf '## fatscope: incomplete\n\nThe check could not be finished:\n\n%s\n\n' \
        "    ${reason//$'\n'/$'\n'    }" >>"$report"
    reason=${reason//\%/%25}
    echo "::error title=fatscope::${reason//$'\n'/%0A| }"
}

refuse() {
    explain <<<"$1"
    exit 2
}

# Prints the lines of $1 that are not blank, trimmed.
lines() {
    printf '%s\n' "$1" | sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d'
}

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

add_shared_options() {
    if is_given gpus "${INPUT_GPUS-none}"; then add_option_per_line --gpu= "$INPUT_GPUS"; fi
    add_option_per_line --driver= "${INPUT_DRIVERS:-}"
    add_option --policy= "${INPUT_POLICY:-}"
    add_option_per_line --index-url= "${INPUT_INDEX_URL:-}"
}

need_boolean() {
    [[ $2 == true || $2 == false ]] || refuse "the input $1 must be true or false"
}

# Runs fatscope on the files with `arguments`, and keeps the worst status.
judge() {
    local status=0 part=$work/part.md
    rm -f "$part"
    { "$program" "${arguments[@]}" --format=github --report="markdown=$part" -- "${files[@]}" \
        2>&1 >&3 | tee "$work/errors" >&2; } 3>&1 || status=$?
    if [[ -s $part ]]; then cat "$part" >>"$report"; fi
    # A report names what it could not read, but not a bad option, a bad policy or a crash.
    if ((status > 1)) && { [[ ! -s $part ]] || grep -q '^error' "$work/errors"; }; then
        [[ -s $work/errors ]] || echo "fatscope ended with status $status" >"$work/errors"
        explain <"$work/errors"
    fi
    ((status <= worst)) || worst=$status
}

need_boolean summary "${INPUT_SUMMARY:-true}"
need_boolean published "${INPUT_PUBLISHED:-false}"
need_boolean comment "${INPUT_COMMENT:-false}"

paths=$(lines "${INPUT_PATHS:-}")
[[ -n $paths ]] || refuse "the input paths is empty, so nothing would be checked"
while IFS= read -r path; do
    [[ ${RUNNER_OS:-} != Windows ]] || path=${path//\\//}
    add_path "$path"
done <<<"$paths"

arguments=(check)
add_shared_options
if is_given expect "${INPUT_EXPECT-none}"; then add_option --expect= "$INPUT_EXPECT"; fi
add_option --build-dir= "${INPUT_BUILD_DIR:-}"
add_option --report=sarif= "${INPUT_SARIF:-}"
add_option_per_line '' "${INPUT_ARGS:-}"

program=${INPUT_EXECUTABLE:-fatscope}
if ! command -v "$program" >/dev/null; then
    [[ -z ${INPUT_EXECUTABLE:-} ]] || refuse "the input executable names no program"
    program=$RUNNER_TEMP/fatscope/bin/fatscope
    if ! command -v "$program" >/dev/null; then
        cargo install --locked --path "$here/../.." --root "$RUNNER_TEMP/fatscope" ||
            refuse "cannot build fatscope; install it, or a newer Rust, in an earlier step"
    fi
fi

judge
if [[ ${INPUT_PUBLISHED:-false} == true ]]; then
    arguments=(diff --published)
    add_shared_options
    add_option_per_line '' "${INPUT_DIFF_ARGS:-}"
    judge
fi
exit "$worst"
