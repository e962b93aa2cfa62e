// A host on the official TypeScript client: client.mjs NODE_MODULES_PARENT ENTRY CALLS. Prints what it was served.
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const [entry, calls] = process.argv.slice(3).map((text) => JSON.parse(text));

const client = new Client({ name: "host", version: "1" });
await client.connect(new StdioClientTransport(entry));
const { tools } = await client.listTools();
const results = [];
for (const call of calls) results.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
