# Computer use: a real browser, and a real display with a program on it.
have chromium || apt_install chromium
if [[ $(uname) == Linux ]]; then
	have Xvfb || apt_install xvfb
	have xterm || apt_install xterm
fi
