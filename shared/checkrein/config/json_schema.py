"""A JSON Schema of checkrein.yaml for editors, made from the sections that read the file.

It describes the file as it is written, before variables and short forms are resolved. So it accepts whatever Checkrein
accepts, and leaves the finer checks to `checkrein check`.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from checkrein.config.schema import Config

_VARIABLE = r"\$\{"
_NO_BARE_WORD = "[^A-Za-z]"
_TRUTHS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_ABOUT_RESOLVED_VALUES = ("minLength", "maxLength", "pattern", "format", "gt", "ge", "lt", "le")


def describe_config() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    sections = {name: _or(section, type="null") for name, section in schema["properties"].items()}
    # Of the drafts, editors know this one best.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "properties": sections}


class _AsWritten(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        read = super().generate_inner(schema)
        written = {keyword: value for keyword, value in read.items() if keyword not in _ABOUT_RESOLVED_VALUES}
        match written:
            case {"enum": words}:
                return _or(written, type="string", pattern=_variable_or(*words))
            case {"const": word}:
                return _or(written, type="string", pattern=_variable_or(word))
            case {"type": "boolean"}:
                return _or(written, type=["string", "number"], pattern=_variable_or(*_TRUTHS))
            case {"type": "integer" | "number"}:
                return _or(written, type=["string", "boolean"], pattern=_NO_BARE_WORD)
            case {"type": "string"}:
                return _or(written, type="number")
        return written

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Here a short form is read. Unless its validator says otherwise, that is anything but a mapping."""
        long_form = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema or schema["schema"]["type"] in ("literal", "int", "float"):
            return long_form
        if "properties" in long_form:
            return {keyword: value for keyword, value in long_form.items() if keyword != "type"}
        return _or(long_form, type=["string", "number", "boolean", "array", "null"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Editors would insert a default as it is held, which is not always how it is written: 0.2 for 20%."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _or(usual: JsonSchemaValue, **other: object) -> JsonSchemaValue:
    return {"anyOf": [usual, {**other, "doNotSuggest": True}]}


def _variable_or(*words: object) -> str:
    """A pattern for these words in any letter case, since JSON Schema has no flag for that."""
    spelt = ("".join(f"[{each}{each.upper()}]" for each in str(word)) for word in words)
    return f"{_VARIABLE}|^({'|'.join(spelt)})$"
