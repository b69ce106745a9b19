// Calls a server with the official TypeScript client, and prints what it gets.
// The arguments are a URL, or a command.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main([target, ...args]) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
    console.log("asked:", params.message);
    return { action: params.message.includes("999") ? "decline" : "accept", content: {} };
  });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: "Bearer t0ken" } } })
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  console.log("tools:", (await client.listTools()).tools.map((tool) => tool.name).join());
  for (const amount of [5, 500, 999, "x"]) {
    const result = await client.callTool({ name: "refund", arguments: { amount } });
    console.log(amount, result.isError ? "error:" : "ok:", result.content[0].text);
  }
  await client.close();
}

main(process.argv.slice(2));
