package proc

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// inherited names what programs need to find their way around a machine. A list
// of what to keep, unlike a list of known keys, also holds back the next provider's.
const inherited = `PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* TMPDIR TMP TEMP XDG_* TOOLPOST_HOME
	DISPLAY WAYLAND_DISPLAY XAUTHORITY LD_LIBRARY_PATH
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE
	VIRTUAL_ENV CONDA_PREFIX PYTHONPATH NODE_PATH NVM_DIR JAVA_HOME GOPATH GOROOT CARGO_HOME RUSTUP_HOME DOCKER_HOST DOCKER_CONTEXT
	APPDATA LOCALAPPDATA COMSPEC HOMEDRIVE HOMEPATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES*
	SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR`

// Environ returns an environment for a child: our paths, locale and proxies, and
// none of our keys or tokens, followed by the variables in extra.
func Environ(extra ...map[string]string) []string {
	patterns := strings.Fields(inherited)
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, strings.ToUpper(name))
			return matches
		})
	})
	for _, variables := range extra {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			env = append(env, name+"="+variables[name])
		}
	}
	return env
}
