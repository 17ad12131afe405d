// @ts-check
// Makes the calls that outside.rs plans, with version 1 of the official TypeScript client.

import { json } from "node:stream/consumers";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema, ElicitRequestSchema, McpError } from "@modelcontextprotocol/sdk/types.js";

/** @typedef {{name: string, arguments: Record<string, unknown>, answer?: "accept" | "decline"}} Call */

const plan = /** @type {{server: string | string[], calls: Call[]}} */ (await json(process.stdin));
const client = new Client({ name: "interop", version: "1" }, { capabilities: { elicitation: { form: {} } } });

/**
 * The code in a tool-core server's error, or the one that an import gives to any other server's.
 * @param {string} text
 * @returns {string}
 */
function errorCode(text) {
  try {
    return JSON.parse(text).error.code;
  } catch {
    return "TOOL_ERROR";
  }
}

/** @param {Call} call */
async function make({ answer, ...call }) {
  /** @type {string[]} */
  const questions = [];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    questions.push(params.message);
    return answer === "accept" ? { action: answer, content: {} } : { action: answer ?? "cancel" };
  });
  try {
    // The client checks structured content against the tool's output schema.
    const { content, structuredContent, isError } = CallToolResultSchema.parse(await client.callTool(call));
    const code = isError && content[0].type === "text" ? errorCode(content[0].text) : null;
    return { structured: structuredContent, code, content, blocks: content.map((block) => block.type), questions };
  } catch (error) {
    if (error instanceof McpError) return { protocol_error: error.code, message: error.message };
    throw error;
  }
}

/** @type {import("@modelcontextprotocol/sdk/shared/transport.js").Transport} */
const transport = Array.isArray(plan.server)
  ? new StdioClientTransport({ command: plan.server[0], args: plan.server.slice(1) })
  : new StreamableHTTPClientTransport(new URL(plan.server));

// The client tells only its transport which version was agreed on.
let version;
const setVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => {
  version = agreed;
  setVersion?.(agreed);
};

await client.connect(transport);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const call of plan.calls) results.push(await make(call));
await client.close();
console.log(JSON.stringify({ version, tools, results }));
