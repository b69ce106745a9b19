// Package mcp speaks the Model Context Protocol in both directions. [Connect]
// makes a toolset of MCP servers, and [Server] offers any toolsets to MCP
// clients through the gate. Together they are a gateway.
package mcp
