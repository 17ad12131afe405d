"""Reads streams with the providers' official SDKs, offline.

Reads a JSON list of {provider, body} from the file given, each body in base64. Prints a JSON list that has, for
each, the whole {response} or a {problem}. OpenAI's and Anthropic's SDKs check the events and assemble them. Google's
and Amazon's have no accumulator, so there the SDK decodes and checks, and this file joins the pieces.
"""

import base64
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic
import botocore.session
import httpx2
import openai
from botocore.eventstream import EventStreamBuffer
from botocore.validate import ParamValidator
from google.genai import types as genai
from google.genai._api_client import HttpResponse
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState

Json = dict[str, Any]

CONVERSE_STREAM = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("ConverseStream")


def http_response(body: bytes) -> httpx2.Response:
    return httpx2.Response(200, content=body, headers={"content-type": "text/event-stream"})


def client_options(body: bytes) -> Json:
    """For a client that gets `body` without a connection, and checks each event against its type."""
    transport = httpx2.MockTransport(lambda _: http_response(body))
    return {
        "api_key": "unused",
        "base_url": "http://mock.invalid",
        "http_client": httpx2.Client(transport=transport, trust_env=False),
        "_strict_response_validation": True,
    }


def read_chat(body: bytes) -> Json:
    state: ChatCompletionStreamState[None] = ChatCompletionStreamState()
    for chunk in openai.OpenAI(**client_options(body)).chat.completions.create(model="m", messages=[], stream=True):
        state.handle_chunk(chunk)
    response: Json = state.current_completion_snapshot.to_dict(mode="json")
    for call in response["choices"][0]["message"].get("tool_calls") or []:
        del call["index"]
    return response


def read_responses(body: bytes) -> Json:
    state: ResponseStreamState[None] = ResponseStreamState(input_tools=openai.omit, text_format=openai.omit)
    response: Json = {}
    # The last event repeats everything, so the pieces are checked against it.
    joined: dict[int, str] = {}
    for raw in openai.OpenAI(**client_options(body)).responses.create(model="m", input="", stream=True):
        for event in state.handle_event(raw):
            if event.type in ("response.output_text.delta", "response.function_call_arguments.delta"):
                joined[event.output_index] = event.snapshot
        if raw.type in ("response.completed", "response.incomplete"):
            response = raw.response.to_dict(mode="json")
    for index, text in joined.items():
        item = response["output"][index]
        if text != (item.get("arguments") or item["content"][0]["text"]):
            raise ValueError(f"the pieces of item {index} do not add up")
    return response


def read_anthropic(body: bytes) -> Json:
    client = anthropic.Anthropic(**client_options(body))
    with client.messages.stream(model="m", max_tokens=1, messages=[]) as stream:
        return stream.get_final_message().to_dict(mode="json", warnings=False)


def read_gemini(body: bytes) -> Json:
    parts: list[Json] = []
    response: Json = {}
    for segment in HttpResponse(headers={}, response_stream=http_response(body)).segments():
        chunk = genai.GenerateContentResponse.model_validate_json(json.dumps(segment))
        response = chunk.model_dump(mode="json", by_alias=True, exclude_unset=True)
        for part in response["candidates"][0]["content"]["parts"]:
            if "text" in part and parts and parts[-1].keys() == part.keys():
                parts[-1]["text"] += part["text"]
            elif part != {"text": ""}:
                parts.append(part)
    response["candidates"][0]["content"]["parts"] = parts
    return response


def join(whole: Json, piece: Json) -> None:
    for key, value in piece.items():
        if isinstance(value, dict):
            join(whole.setdefault(key, {}), value)
        else:
            whole[key] = whole.get(key, "") + value


def read_bedrock(body: bytes) -> Json:
    frames = EventStreamBuffer()
    frames.add_data(body)
    response: Json = {}
    blocks: dict[int, Json] = {}
    for frame in frames:
        name, event = frame.headers[":event-type"], json.loads(frame.payload)
        report = ParamValidator().validate(event, CONVERSE_STREAM.get_event_stream_output().members[name])
        if report.has_errors():
            raise ValueError(report.generate_report())
        if "contentBlockIndex" in event:
            join(blocks.setdefault(event["contentBlockIndex"], {}), event.get("start") or event.get("delta") or {})
        else:
            response.update(event)
    for block in blocks.values():
        if "toolUse" in block:
            block["toolUse"]["input"] = json.loads(block["toolUse"]["input"])
        if "reasoningContent" in block:
            block["reasoningContent"] = {"reasoningText": block["reasoningContent"]}
    return {**response, "output": {"message": {"content": list(blocks.values())}}}


READERS: dict[str, Callable[[bytes], Json]] = {
    "openai-chat": read_chat,
    "openai-responses": read_responses,
    "anthropic": read_anthropic,
    "gemini": read_gemini,
    "bedrock": read_bedrock,
}


def verdict(case: Json) -> Json:
    try:
        return {"response": READERS[case["provider"]](base64.b64decode(case["body"]))}
    except (ValueError, openai.OpenAIError, anthropic.AnthropicError) as error:
        return {"problem": f"{error} {error.__cause__ or ''}"}


def main() -> None:
    cases: list[Json] = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    json.dump([verdict(case) for case in cases], sys.stdout)


if __name__ == "__main__":
    main()
