"""Runs a workload on Pydantic AI or Anthropic's tool runner. See ../workload for the fields."""

import asyncio
import json
import sys
import time
from collections import Counter

import anthropic

library, spec, prompt, description, result = sys.argv[1:]
w = json.loads(spec)
counts = Counter()
client = anthropic.AsyncAnthropic(base_url=w["URL"], api_key="none")
names = [f"lookup_{i}" for i in range(w["Tools"])]


async def lookup(query: str, limit: int, tags: list[str] | None = None) -> str:
    counts.update(Calls=1, ArgumentBytes=len(query))
    return result


def tool_runner():
    tools = [anthropic.beta_async_tool(lookup, name=name, description=description) for name in names]

    async def run():
        messages = [{"role": "user", "content": prompt}]
        async for stream in client.beta.messages.tool_runner(model="fake", max_tokens=8192, tools=tools, messages=messages, stream=True, thread=False):
            async for text in stream.text_stream:
                counts.update(TextBytes=len(text))

    return run


def pydantic():
    from pydantic_ai import Agent, PartDeltaEvent, PartStartEvent, Tool, UsageLimits
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    agent = Agent(AnthropicModel("fake", provider=AnthropicProvider(anthropic_client=client)),
                  tools=[Tool(lookup, name=name, description=description) for name in names])

    async def watch(_, events):
        async for event in events:
            if isinstance(event, PartStartEvent):
                counts.update(TextBytes=len(getattr(event.part, "content", "")))
            elif isinstance(event, PartDeltaEvent):
                counts.update(TextBytes=len(getattr(event.delta, "content_delta", "")))

    return lambda: agent.run(prompt, event_stream_handler=watch, usage_limits=UsageLimits(request_limit=None))


async def main():
    run = {"pydantic-ai": pydantic, "anthropic-python": tool_runner}[library]()
    for runs in w["WarmUp"], w["Runs"]:
        counts.clear()
        cpu, wall = time.process_time_ns(), time.monotonic_ns()
        for _ in range(runs):
            await run()
    print(json.dumps({"CPU": time.process_time_ns() - cpu, "Wall": time.monotonic_ns() - wall, **counts}))


asyncio.run(main())
