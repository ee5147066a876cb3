// Drives gitshelf with the TypeScript SDK's client, and prints what each tool answered.
// Usage: node client.mjs MODULES http URL, with a token on stdin; or MODULES stdio PROGRAM.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, kind, target] = process.argv.slice(2);
const load = (part) => createRequire(`${modules}/`)(`@modelcontextprotocol/sdk/client/${part}.js`);

const transport =
  kind === "http"
    ? new (load("streamableHttp").StreamableHTTPClientTransport)(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${readFileSync(0, "utf8")}` } },
      })
    : new (load("stdio").StdioClientTransport)({ command: target, args: ["mcp"], env: process.env });
const client = new (load("index").Client)({ name: "test", version: "1" });
client.onerror = (error) => console.log(`transport error: ${error.message}`);
await client.connect(transport);
await client.ping();

const { tools } = await client.listTools();
console.log(`tools: ${tools.map((tool) => tool.name).sort().join(" ")}`);
for (const [name, args] of [
  ["remember", { title: `Over ${kind}`, text: `The numbat likes ${kind}.` }],
  ["search", { query: "numbat" }],
  ["read", { path: `memory/over-${kind}.md` }],
  ["write", { path: `demand/first/${kind}.md`, content: "A result\n".repeat(20000) }],
  ["brief", { query: "numbat" }],
  ["note", { message: `Look at ${kind}` }],
  ["read", { path: "memory/absent.md" }],
]) {
  const result = await client.callTool({ name, arguments: args });
  console.log(`${name} ${result.isError ? "refused" : "ok"}: ${JSON.stringify(result.content[0].text)}`);
}
await client.close();
