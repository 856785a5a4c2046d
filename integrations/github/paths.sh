# shellcheck shell=bash
# Expands the action's `paths` into the array `files`. Bash 3.2, which macOS has, lacks globstar.

files=()

# add_matches FOLDER PATTERN. FOLDER is literal, and empty or ends in a slash.
add_matches() {
    local base=$1 pattern=$2 IFS='' match folder above rest
    if [[ $pattern != *'**'* ]]; then
        for match in "$base"$pattern; do
            if [[ -e $match ]]; then files+=("$match"); fi
        done
        return
    fi
    above=${pattern%%'**'*} rest=${pattern#*'**'}
    if [[ -n ${above##*/} ]]; then
        # Inside a name, two stars are one.
        add_matches "$base" "$above*$rest"
        return
    fi
    # `**.so` stands for `**/*.so`.
    if [[ -z $rest || $rest == /* ]]; then rest=${rest#/}; else rest="*$rest"; fi
    for match in "$base"${above:-""}; do
        [[ -d ${match:-.} ]] || continue
        if [[ -z $rest ]]; then
            # fatscope reads a folder to any depth.
            files+=("${match:-.}")
            continue
        fi
        while IFS= read -r -d '' folder; do
            add_matches "$match${folder#./}" "$rest"
        done < <(cd -- "${match:-.}" && find . -type d -exec printf '%s/\0' {} +)
    done
}

# A pattern with no match is kept, so that fatscope reports it.
add_path() {
    local before=${#files[@]}
    if [[ ! -e $1 ]]; then add_matches '' "$1"; fi
    if [[ ${#files[@]} == "$before" ]]; then files+=("$1"); fi
}
