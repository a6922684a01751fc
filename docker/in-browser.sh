#!/bin/sh
# Run a command on a virtual screen that a browser shows through noVNC.
set -eu

# Any page open in the host's browser can reach a port on 127.0.0.1, so the screen has a password.
password=$(python -c "import secrets; print(secrets.token_urlsafe(6))")
secret=$(mktemp)
echo "$password" | tigervncpasswd -f > "$secret"

export DISPLAY=:1
rm -f /tmp/.X1-lock /tmp/.X11-unix/X1  # A restarted container still has them.
Xtigervnc "$DISPLAY" -geometry 1400x1000 -depth 24 -localhost -rfbport 5901 \
    -SecurityTypes VncAuth -PasswordFile "$secret" -Log '*:stderr:0' &
screen=$!
until [ -S /tmp/.X11-unix/X1 ]; do
    kill -0 "$screen"
    sleep 0.1
done
websockify --web /usr/share/novnc 6080 127.0.0.1:5901 > /tmp/websockify.log 2>&1 &

echo "Open http://127.0.0.1:${GUI_PORT:-6080}/vnc.html#autoconnect=1&resize=scale&password=$password"
exec "$@"
