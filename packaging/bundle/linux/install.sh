#!/bin/sh
# Put Slidelight in this user's menu, on the PATH and under "Open with". It goes on running from this folder.
#
#     ./install.sh
#     ./install.sh --uninstall
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
command=$HOME/.local/bin/slidelight
entry=$data/applications/slidelight.desktop
icon=$data/icons/hicolor/scalable/apps/slidelight.svg
types=$data/mime/packages/slidelight.xml

is_a_bundles_link() {
    [ -L "$command" ] && { [ ! -e "$command" ] || [ -d "$(dirname "$(readlink -f "$command")")/_internal" ]; }
}

case ${1:-} in
"")
    for file in "$command" "$entry" "$icon" "$types"; do mkdir -p "$(dirname "$file")"; done
    cp "$here/desktop/slidelight.svg" "$icon"
    cp "$here/desktop/slidelight.xml" "$types"
    # A desktop entry escapes a path twice: as an argument, and then as a string.
    quoted=$(printf %s "$here/slidelight" | sed 's/[\\"`$]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    { grep -v '^Exec=' "$here/desktop/slidelight.desktop"; printf 'Exec="%s" %%F\n' "$quoted"; } >"$entry"
    if is_a_bundles_link || [ ! -e "$command" ]; then
        ln -sf "$here/slidelight" "$command"
    else
        echo "$command is another installation, and was left as it is."
    fi
    echo "Slidelight is in your menu. It runs from $here, so keep that folder."
    ;;
--uninstall)
    rm -f "$entry" "$icon" "$types"
    if is_a_bundles_link; then rm "$command"; fi
    echo "Slidelight is out of your menu, and you can delete $here. Your models and reviews are kept."
    ;;
*)
    echo "Usage: $0 [--uninstall]" >&2
    exit 2
    ;;
esac

if command -v update-mime-database >/dev/null && [ -d "$data/mime/packages" ]; then
    update-mime-database "$data/mime"
fi
if command -v update-desktop-database >/dev/null && [ -d "$data/applications" ]; then
    update-desktop-database "$data/applications"
fi
