#!/usr/bin/env bash
# Posts a Markdown report on the pull request, or updates the comment that this job left before.
#
# usage: comment.sh REPORT
set -euo pipefail
report=$1

# api METHOD PATH [CURL_OPTION...]. The token stays off the command line, which others can read.
api() {
    curl --silent --show-error --fail --max-time 60 --request "$1" \
        --header @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN") \
        --header 'Accept: application/vnd.github+json' "${@:3}" "$GITHUB_API_URL/$2"
}

number=$(jq -r '.pull_request.number // empty' "$GITHUB_EVENT_PATH")
[[ -n $number ]] || exit 0
issues=repos/$GITHUB_REPOSITORY/issues

# Each job of a matrix, and each use of the action in it, has a comment of its own.
key=$(printf '%s\n' "${GITHUB_WORKFLOW:-}" "${GITHUB_JOB:-}" "${GITHUB_ACTION:-}" \
    "${INPUT_MATRIX:-}" "$INPUT_PATHS" | cksum)
marker="<!-- fatscope ${key%% *} -->"

# Anyone can paste the marker, so the author counts too. An app's token has no user.
login=$(api GET user 2>/dev/null | jq -r .login) || login=
id='' page=1
while [[ -z $id ]]; do
    comments=$(api GET "$issues/$number/comments?per_page=100&page=$page")
    id=$(jq -r --arg marker "$marker" --arg login "$login" '
        map(select(if $login == "" then .user.type == "Bot" else .user.login == $login end)
            | select(.body // "" | startswith($marker)))[0].id // empty' <<<"$comments")
    [[ $(jq length <<<"$comments") == 100 ]] || break
    page=$((page + 1))
done

if [[ -n $id ]]; then request=(PATCH "$issues/comments/$id"); else request=(POST "$issues/$number/comments"); fi
# A comment holds 65,536 characters.
jq -Rs --arg marker "$marker" '{body: ($marker + "\n" + .[:65000])}' "$report" |
    api "${request[@]}" --header 'Content-Type: application/json' --data-binary @- >/dev/null
