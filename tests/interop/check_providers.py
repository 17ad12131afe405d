"""Checks requests and responses against the providers' official SDKs, offline.

Reads a JSON list of {provider, request, response} from the file given, and prints a JSON list that has,
for each, null or what is wrong.
"""

import base64
import collections.abc
import functools
import json
import sys
import types
import typing
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic.types
import botocore.session
import openai.types.chat
import openai.types.responses
import pydantic
import typing_extensions
from anthropic.types import message_create_params
from botocore.model import Shape
from botocore.validate import ParamValidator
from google.genai import types as genai
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params

Json = dict[str, Any]


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


@functools.cache
def fields(typed_dict: Any) -> dict[str, Any]:
    return typing_extensions.get_type_hints(typed_dict, include_extras=True)


def check_type(value: Any, hint: Any, path: str = "request") -> None:
    """Checks a value against an SDK's request type.

    pydantic would check an `Iterable` only when it is consumed, and would ignore unknown keys.
    """
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (object, Any):
        return
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        check_type(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        problems = [problem(functools.partial(check_type, value, form, path)) for form in arguments]
        # The longest path is from the form that came closest.
        require(None in problems, max(problems, key=lambda text: (text or "").find(":")) or "")
    elif origin is typing.Literal:
        require(value in arguments, f"{path}: {value!r} is not one of {arguments}")
    elif typing_extensions.is_typeddict(hint):
        require(isinstance(value, dict), f"{path}: not an object")
        for key, field in fields(hint).items():
            require(key in value or typing.get_origin(field) is not typing.Required, f"{path}: needs {key}")
        for key, member in value.items():
            require(key in fields(hint), f"{path}.{key}: unknown key")
            check_type(member, fields(hint)[key], f"{path}.{key}")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{path}: not an object")
        for key, member in value.items():
            check_type(member, arguments[1], f"{path}.{key}")
    elif origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        require(isinstance(value, list), f"{path}: not a list")
        for position, item in enumerate(value):
            check_type(item, arguments[0], f"{path}[{position}]")
    else:
        require(isinstance(value, origin or hint), f"{path}: not a {hint}")


def check_typed(request_type: Any, model: type[pydantic.BaseModel], request: Json, response: Json) -> None:
    check_type(request, request_type)
    model.model_validate(response)


def check_gemini(request: Json, response: Json) -> None:
    # The SDK takes the model apart, and has the generation settings among the others.
    config = {key: value for key, value in request.items() if key not in ("contents", "model", "generationConfig")}
    config |= request.get("generationConfig", {})
    with warnings.catch_warnings():
        # The SDK only warns of an unknown enum value.
        warnings.simplefilter("error", UserWarning)
        genai.GenerateContentConfig.model_validate_json(json.dumps(config))
        for content in request["contents"]:
            genai.Content.model_validate_json(json.dumps(content))
        genai.GenerateContentResponse.model_validate_json(json.dumps(response))


def check_values(value: Any, shape: Any) -> None:
    """Checks what botocore's validator leaves to the service: enums and base64."""
    if shape.type_name == "structure" and not shape.is_document_type:
        for key, member in value.items():
            check_values(member, shape.members[key])
    elif shape.type_name == "list":
        for item in value:
            check_values(item, shape.member)
    elif shape.type_name == "blob":
        base64.b64decode(value, validate=True)
    elif shape.type_name == "string" and shape.enum:
        require(value in shape.enum, f"{value!r} is not a {shape.name}")


@functools.cache
def converse_shapes() -> tuple[Shape, Shape]:
    operation = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    return operation.input_shape, operation.output_shape


def check_bedrock(request: Json, response: Json) -> None:
    for value, shape in zip((request, response), converse_shapes(), strict=True):
        report = ParamValidator().validate(value, shape)
        require(not report.has_errors(), report.generate_report())
        check_values(value, shape)


CHECKS: dict[str, Callable[[Json, Json], None]] = {
    "openai-chat": functools.partial(
        check_typed, completion_create_params.CompletionCreateParamsNonStreaming, openai.types.chat.ChatCompletion
    ),
    "openai-responses": functools.partial(
        check_typed, response_create_params.ResponseCreateParamsNonStreaming, openai.types.responses.Response
    ),
    "anthropic": functools.partial(
        check_typed, message_create_params.MessageCreateParamsNonStreaming, anthropic.types.Message
    ),
    "gemini": check_gemini,
    "bedrock": check_bedrock,
}


def problem(check: Callable[[], None]) -> str | None:
    try:
        check()
    except (ValueError, UserWarning) as error:
        return str(error)
    return None


def main() -> None:
    exchanges: list[Json] = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    checks = (functools.partial(CHECKS[each["provider"]], each["request"], each["response"]) for each in exchanges)
    json.dump([problem(check) for check in checks], sys.stdout)


if __name__ == "__main__":
    main()
