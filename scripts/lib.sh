# Shared by the scripts in this folder. Source it from bash.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case $(uname) in
Darwin) user_cache=$HOME/Library/Caches ;;
*) user_cache=${XDG_CACHE_HOME:-$HOME/.cache} ;;
esac
cache=${TOOLPOST_CACHE:-$user_cache/toolpost}
mkdir -p "$cache"

have() { command -v "$1" >/dev/null; }

# apt_install PACKAGE... installs the Debian packages that are missing.
apt_install() {
	local missing=() package
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ! have apt-get || (($(id -u))); then
		echo "Install these with your package manager: ${missing[*]}" >&2
		return 1
	fi
	apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_install FOLDER PROGRAM SPEC installs a conda-forge package as $cache/FOLDER/bin/PROGRAM.
conda_install() {
	[[ -x $cache/$1/bin/$2 ]] && return
	local tool
	for tool in micromamba mamba conda; do
		if have $tool; then
			$tool create -y -p "$cache/$1" --override-channels -c conda-forge "$3" >&2
			return
		fi
	done
	echo "Installing $2 needs micromamba (https://mamba.readthedocs.io), or put $2 on your PATH." >&2
	return 1
}
