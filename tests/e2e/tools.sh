# shellcheck shell=sh
# Shared by `run`, `lint` and `install`, which set `here` to this folder. Installs pinned tools under target/e2e.

root=$(cd "${here:?}/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
mkdir -p "$target/e2e"
tools=$(cd "$target/e2e" && pwd)

# need PACKAGE CHECK...: installs the Debian package if the check fails.
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 && return
    if [ "$(id -u)" -ne 0 ] || ! command -v apt-get >/dev/null; then
        echo "These tests need $package. Install it and try again." >&2
        exit 1
    fi
    [ -n "${apt_is_fresh:-}" ] || apt-get update -qq
    apt_is_fresh=1
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$package" </dev/null
}

# npm_tool FOLDER PACKAGE@VERSION...: installs the packages, unless these versions are there.
npm_tool() {
    folder=$tools/$1
    shift
    [ "$(cat "$folder/pinned" 2>/dev/null)" = "$*" ] && return
    npm install --prefix "$folder" --no-audit --no-fund --ignore-scripts --loglevel=error "$@" </dev/null
    echo "$*" >"$folder/pinned"
}

install_clients() {
    while read -r name package; do
        case $name in '' | '#'*) ;; *) npm_tool "clients/$name" "$package" ;; esac
    done <"$here/clients.txt"
}

install_programs() {
    need chromium command -v "${CHROMIUM:-chromium}"
    need bash-completion test -f /usr/share/bash-completion/bash_completion
    need ripgrep command -v rg
    need gcc-mingw-w64-x86-64-win32 command -v x86_64-w64-mingw32-gcc
    need wine64 test -x /usr/lib/wine/wine64
    for program in fish mandoc rsync wine zsh; do need "$program" command -v "$program"; done
    if [ ! -x "$tools/conda/bin/pwsh" ]; then
        micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge \
            actionlint=1.7.12 powershell=7.6.6 >/dev/null
    fi
}

need git command -v git
need tmux command -v tmux
need iproute2 command -v ip
need nodejs command -v node
need npm command -v npm
need python3-venv python3 -c 'import ensurepip'

if ! cmp -s "$here/requirements.txt" "$tools/venv/pinned"; then
    python3 -m venv "$tools/venv"
    "$tools/venv/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt"
    cp "$here/requirements.txt" "$tools/venv/pinned"
fi
