"""The JSON Schema of the records, generated from their one definition."""

from typing import Any

import msgspec

from tracker.records import SCHEMA, Message


def json_schema() -> dict[str, Any]:
    """A schema that every line of a `.jsonl` file or pipe, and every published message, satisfies."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"order-tracker record, schema {SCHEMA}",
        **msgspec.json.schema(Message),
    }
