"""The official Python client against a gateway. scripts/python-client.mjs starts one, and scripts its model."""

import asyncio
import json

import openai
from pydantic import BaseModel

PIXEL = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
WEATHER = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}},
}

client = openai.OpenAI()
chat = client.chat.completions


def ask(content, **more):
    return {"model": "keelson", "messages": [{"role": "user", "content": content}], **more}


def check_models():
    assert {"keelson", "keelson/agent"} <= {model.id for model in client.models.list()}


def check_completion_with_an_image():
    parts = [{"type": "text", "text": "look"}, {"type": "image_url", "image_url": {"url": PIXEL}}]
    completion = chat.create(**ask(parts))
    openai.types.chat.ChatCompletion.model_validate(completion.to_dict())
    assert completion.choices[0].message.content == "1 image"
    assert completion.usage.total_tokens == completion.usage.prompt_tokens + completion.usage.completion_tokens > 0


def check_stream_after_a_cut():
    chunks = list(chat.create(**ask("flaky", stream=True, stream_options={"include_usage": True})))
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
    assert "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices) == "Recovered."
    assert chunks[-1].usage.total_tokens > 0


def check_the_clients_own_tool():
    request = ask("weather", tools=[WEATHER])
    with chat.stream(**request) as stream:
        choice = stream.get_final_completion().choices[0]
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", {"city": "Oslo"})
    request["messages"] += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "snow"}]
    assert chat.create(**request).choices[0].message.content == "You said: snow"


def check_structured_output():
    class Place(BaseModel):
        city: str

    assert chat.parse(**ask("place", response_format=Place)).choices[0].message.parsed == Place(city="Oslo")


def check_async():
    async def talk():
        async with openai.AsyncOpenAI() as other:
            return await other.chat.completions.create(**ask("hello"))

    assert asyncio.run(talk()).choices[0].message.content == "You said: hello"


def check_errors():
    def code_of(kind, call):
        try:
            call()
        except kind as error:
            return error.code

    live = {"stream": True, "extra_headers": {"X-Keelson-Stream": "live"}}
    assert code_of(openai.AuthenticationError, client.with_options(api_key="wrong").models.list) == "invalid_api_key"
    assert code_of(openai.NotFoundError, lambda: chat.create(**ask("hi", model="nothing"))) == "model_not_found"
    assert code_of(openai.BadRequestError, lambda: chat.create(**ask("refused"))) == "bad_request"
    assert code_of(openai.APIError, lambda: list(chat.create(**ask("cut", **live)))) == "text_discarded"


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print("ok", name)
print("openai", openai.__version__)
