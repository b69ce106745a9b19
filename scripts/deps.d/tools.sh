# The built-in toolsets: a real PostgreSQL, the shell's sandbox, and ripgrep to measure against.
have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
have python3 || apt_install python3
have rg || apt_install ripgrep
if [[ $(uname) == Linux ]]; then
	have bwrap || apt_install bubblewrap
	have setpriv || apt_install util-linux
fi
