# Lets the scripts that build the patch do without tokio's repository, and so with nothing but a registry.

# stand_in_for_tokio ROOT FOLDER: makes a repository in FOLDER from cargo's copy of tokio's package, and has git
# fetch that in place of the real one. It sets `tokio` to the copy's folder.
stand_in_for_tokio() {
    local root=$1 repository=$2
    tokio=$(package_folder "$root" tokio)
    if [[ ! -d $repository/${tokio##*/} ]]; then
        rm -rf "$repository"
        mkdir -p "$repository"
        cp -r "$tokio" "$repository"
        # With fixed dates it is the same commit each time, so a lock file that names it stays good.
        local git=(env GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.invalid,DATE='1000000000 +0000'}
            GIT_CONFIG_GLOBAL=/dev/null git -C "$repository")
        "${git[@]}" init --quiet
        "${git[@]}" add --all --force
        "${git[@]}" commit --quiet --message "A stand-in for tests"
        "${git[@]}" tag "${tokio##*/}"
    fi
    export CARGO_NET_GIT_FETCH_WITH_CLI=true GIT_CONFIG_COUNT=1
    export GIT_CONFIG_KEY_0="url.file://$repository.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/tokio-rs/tokio
}

# package_folder WORKSPACE NAME: where cargo keeps the registry's package that WORKSPACE uses.
package_folder() {
    cargo metadata --format-version 1 --manifest-path "$1/Cargo.toml" |
        grep -o "\"manifest_path\":\"[^\"]*/registry/[^\"]*/$2-[0-9.]*/Cargo.toml\"" | cut -d '"' -f 4 | xargs dirname
}
