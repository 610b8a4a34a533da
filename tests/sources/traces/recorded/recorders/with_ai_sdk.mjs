// Record the Vercel AI SDK. Copy this file to a folder of its own, and there:
//
//   npm install zod @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-http
//   npm install ai@7 @ai-sdk/otel @ai-sdk/openai-compatible@3  # or ai@5 @ai-sdk/openai-compatible@1
//   python loopback.py ai7-MODE.json node with_ai_sdk.mjs MODE
//   python loopback.py ai7-legacy-MODE.json node with_ai_sdk.mjs MODE legacy
//   python loopback.py ai7-console.txt node with_ai_sdk.mjs plain console
//
// MODE is plain, stream, object or object-stream. Needs Node.js 22 or newer.
import { createRequire } from "node:module";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import * as otel from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";
import { z } from "zod";

const [mode, option] = process.argv.slice(2);
const url = process.env.MOCK_URL;
const versionOf = (name) => `${name} ${createRequire(import.meta.url)(`${name}/package.json`).version}`;
const exporter = option === "console" ? new otel.ConsoleSpanExporter() : new OTLPTraceExporter();
const provider = new otel.NodeTracerProvider({ spanProcessors: [new otel.BatchSpanProcessor(exporter)] });
provider.register();
let tool = versionOf("ai");
if (ai.registerTelemetry) {
  const { OpenTelemetry, LegacyOpenTelemetry } = await import("@ai-sdk/otel");
  ai.registerTelemetry(option === "legacy" ? new LegacyOpenTelemetry() : new OpenTelemetry());
  tool += `, ${versionOf("@ai-sdk/otel")}`;
}

const corpus = await (await fetch(`${url}/corpus`)).json();
const model = createOpenAICompatible({ name: "mock", baseURL: `${url}/v1`, supportsStructuredOutputs: true })("mock");

for (const [query, { passages }] of Object.entries(corpus)) {
  const common = { model, prompt: query, experimental_telemetry: { isEnabled: true, functionId: "rag" } };
  const search = ai.tool({
    description: "Search the help centre.",
    inputSchema: z.object({ query: z.string() }),
    execute: async () => passages.map((text, i) => ({ id: `doc-${i}`, text })),
  });
  const agent = { ...common, system: "Search first.", tools: { search }, stopWhen: ai.stepCountIs(3) };
  const object = {
    ...common,
    system: `Answer from the context.\n\nContext:\n${passages.join("\n\n")}`,
    schema: z.object({ answer: z.string(), confident: z.boolean() }),
  };
  const answer = await {
    plain: async () => (await ai.generateText(agent)).text,
    stream: async () => (await Array.fromAsync(ai.streamText(agent).textStream)).join(""),
    object: async () => (await ai.generateObject(object)).object.answer,
    "object-stream": async () => (await Array.fromAsync(ai.streamObject(object).partialObjectStream)).at(-1).answer,
  }[mode]();
  await fetch(`${url}/case`, { method: "POST", body: JSON.stringify({ tool, query, answer }) });
}
await provider.shutdown();
