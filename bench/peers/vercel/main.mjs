// Runs a workload on the Vercel AI SDK. See ../workload for the fields.
import { createAnthropic } from '@ai-sdk/anthropic';
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';

const w = JSON.parse(process.argv[2]);
const [prompt, description, result] = process.argv.slice(3);
let counts;
const tools = {};
for (let i = 0; i < w.Tools; i++) {
  tools[`lookup_${i}`] = tool({
    description,
    inputSchema: z.object({ query: z.string(), limit: z.number().int().min(1).max(100), tags: z.array(z.string()).optional() }),
    execute: async ({ query }) => {
      counts.Calls++;
      counts.ArgumentBytes += query.length;
      return result;
    },
  });
}
const model = createAnthropic({ baseURL: `${w.URL}/v1`, apiKey: 'none' })('fake');

async function repeat(runs) {
  counts = { Calls: 0, ArgumentBytes: 0, TextBytes: 0 };
  for (let i = 0; i < runs; i++) {
    for await (const text of streamText({ model, tools, prompt, maxOutputTokens: 8192, stopWhen: stepCountIs(w.Steps) }).textStream) {
      counts.TextBytes += text.length;
    }
  }
}

await repeat(w.WarmUp);
const before = process.cpuUsage();
const began = process.hrtime.bigint();
await repeat(w.Runs);
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ CPU: (user + system) * 1000, Wall: Number(process.hrtime.bigint() - began), ...counts }));
