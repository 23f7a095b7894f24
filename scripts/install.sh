#!/usr/bin/env bash
# Installs bin/dnslab and its shell completions under $DESTDIR$PREFIX, or removes them.
#
#   install.sh install|uninstall
set -euo pipefail

if [ "$(id -u)" = 0 ]; then usual=/usr/local; else usual=$HOME/.local; fi
prefix=${PREFIX:-$usual}
# Only bash expands the tilde in "make install PREFIX=~/tools".
prefix=${prefix/#\~/"$HOME"}
prefix=${prefix%/}
root=${DESTDIR:-}$prefix
completions=(bash:bash-completion/completions/dnslab zsh:zsh/site-functions/_dnslab fish:fish/vendor_completions.d/dnslab.fish)
umask 022

case ${1:-} in
install)
	if ! mkdir -p "$root/bin" || [ ! -w "$root/bin" ]; then
		echo "$root/bin cannot be written. Give another PREFIX, or run this as root." >&2
		exit 1
	fi
	install -m 755 bin/dnslab "$root/bin/dnslab"
	for entry in "${completions[@]}"; do
		file=$root/share/${entry#*:}
		mkdir -p "$(dirname "$file")"
		bin/dnslab completion "${entry%%:*}" >"$file"
	done
	echo "Installed $root/bin/dnslab, with completion for bash, zsh and fish. Next: dnslab up"
	if [ -z "${DESTDIR:-}" ] && [ ! "$(command -v dnslab)" -ef "$root/bin/dnslab" ]; then
		echo "Your PATH does not lead to it yet. Add to your shell's profile: export PATH=\"$(cd "$root/bin" && pwd):\$PATH\""
	fi
	;;
uninstall)
	[ -e "$root/bin/dnslab" ] || { echo "There is no $root/bin/dnslab. Give the PREFIX that it was installed with." >&2 && exit 1; }
	rm -f "$root/bin/dnslab"
	for entry in "${completions[@]}"; do rm -f "$root/share/${entry#*:}"; done
	echo "Removed $root/bin/dnslab and its completions. Images, results and a lab that is up are kept."
	;;
*) echo "usage: install.sh install|uninstall" >&2 && exit 2 ;;
esac
