# Real MCP servers and clients, and the official conformance suite.
conda_install node node 'nodejs=22' # The conformance suite needs 22 or later.
PATH=$cache/node/bin:$PATH
python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv

node_packages=(
	@modelcontextprotocol/conformance@0.1.16
	@modelcontextprotocol/sdk@1.32.3
	@modelcontextprotocol/server-everything@2026.8.31
	@modelcontextprotocol/server-filesystem@2026.8.31
	@modelcontextprotocol/server-memory@2026.8.31
)
if [[ $(cat "$cache/mcp-node/installed" 2>/dev/null) != "${node_packages[*]}" ]]; then
	npm install --prefix "$cache/mcp-node" --save-exact --ignore-scripts --no-audit --no-fund --loglevel error "${node_packages[@]}" >&2
	echo "${node_packages[*]}" >"$cache/mcp-node/installed"
fi

python_package=mcp==2.4.1
if [[ $(cat "$cache/mcp-python/installed" 2>/dev/null) != "$python_package" ]]; then
	python3 -m venv "$cache/mcp-python"
	"$cache/mcp-python/bin/pip" install --quiet "$python_package" >&2
	echo "$python_package" >"$cache/mcp-python/installed"
fi
