"""The base of every block of settings in params.yaml."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from shiftshot.common.errors import InputError

T = TypeVar("T")


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        choices = ", ".join(cls.model_fields) or "(none)"
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                message = "unknown key; the keys here are {choices}"
                raise PydanticCustomError("unknown_key", message, {"key": key, "choices": choices})
        return values


def parse(kind: type[T], value: object, key: str = "") -> T:
    """Check `value`, found at `key`, and describe its first fault in one line."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [key, *fault["loc"], fault.get("ctx", {}).get("key", "")]
        where = ".".join(str(part) for part in path if part != "")
        found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        raise InputError(f"{where or 'params'}: {message}{found}") from None
