#!/bin/sh
# Installs napari-ovarian for this user on macOS or Linux, with an icon, and with Python if need be.
#
#   sh install.sh            from the folder that holds this file
#   sh install.sh SOURCE     from a wheel, or from a git+https:// or git+file:// address
#   sh install.sh --remove   removes it, and leaves your slides, models and records
set -eu
program=$HOME/.local/opt/napari-ovarian
command=$HOME/.local/bin/napari-ovarian
mac_icon=$HOME/Applications/napari-ovarian.app
linux_icon=${XDG_DATA_HOME:-$HOME/.local/share}/applications/napari-ovarian.desktop

if [ "${1:-}" = --remove ] || [ "${0##*/}" = uninstall.sh ]; then
    rm -rf "$program" "$command" "$mac_icon" "$linux_icon"
    echo "napari-ovarian has been removed."
    exit
fi

source=${1:-$(dirname "$0")}
case $source in
    *://*) ;;
    *) source=$(cd "$(dirname "$source")" && pwd)/$(basename "$source") ;;
esac
mkdir -p "$program" "${command%/*}"
PATH=$program/uv:$PATH
if ! command -v uv >/dev/null; then
    curl -LsSf https://astral.sh/uv/install.sh -o "$program/get-uv.sh"
    UV_UNMANAGED_INSTALL=$program/uv sh "$program/get-uv.sh"
fi

# Everything goes into one folder, so that removing it leaves nothing behind.
export UV_PYTHON_INSTALL_DIR="$program/python" UV_NO_CACHE=1
export UV_SYSTEM_CERTS=1 # A hospital's proxy may have a certificate that only the system trusts.
bin=$program/environment/bin
uv venv --no-project --seed --allow-existing --python '>=3.11,<3.14' "$program/environment"
case $source in
    *.whl) form=--only-binary ;;
    *) form=--no-binary ;;
esac
# Nothing may need a compiler. On an older computer, that selects older libraries.
uv pip install --python "$bin/python" --upgrade --compile-bytecode \
    --only-binary :all: --no-binary pyvips "$form" napari-ovarian \
    --reinstall-package napari-ovarian "napari-ovarian[app,scanners] @ $source"
ln -sf "$bin/napari-ovarian" "$command"
cp "$0" "$program/uninstall.sh"

if [ "$(uname)" = Darwin ]; then
    mkdir -p "${mac_icon%/*}"
    rm -rf "$mac_icon"
    osacompile -o "$mac_icon" <<'APPLESCRIPT'
on run
    show("")
end run
on open dropped
    set paths to ""
    repeat with one in dropped
        set paths to paths & " " & quoted form of POSIX path of one
    end repeat
    show(paths)
end open
on show(paths)
    do shell script "~/.local/opt/napari-ovarian/environment/bin/napari-ovarian-viewer" & paths & " >/dev/null 2>&1 &"
end show
APPLESCRIPT
else
    mkdir -p "${linux_icon%/*}"
    cat >"$linux_icon" <<DESKTOP
[Desktop Entry]
Type=Application
Name=napari-ovarian
Comment=Review whole-slide images (research use only)
Exec="$bin/napari-ovarian-viewer" %F
Icon=$(echo "$program"/environment/lib/*/site-packages/napari_ovarian/plugin/icon.png)
Categories=Science;MedicalSoftware;
DESKTOP
fi

echo "Preparing for the first slide..."
"$bin/napari-ovarian" prepare
echo "napari-ovarian is now among your applications. To remove it: sh \"$program/uninstall.sh\""
