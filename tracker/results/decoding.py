"""Reads records back, whatever figures they were written with.

JSON has no NaN or infinity, and the encoder writes null for them. So a null where a number is due is NaN.
"""

import math
from functools import cache
from typing import Any

import msgspec
from msgspec.inspect import FloatType, ListType, StructType, Type, UnionType, type_info

_decoder = cache(msgspec.json.Decoder)
_layout = cache(type_info)


def decode(text: str | bytes, kind: Any) -> Any:
    """The JSON as that type. It raises what `msgspec.json.decode` does."""
    try:
        return _decoder(kind).decode(text)
    except msgspec.ValidationError:
        return convert(msgspec.json.decode(text), kind)


def convert(value: Any, kind: Any, strict: bool = True) -> Any:
    """Plain dicts and lists as that type. Unless `strict`, numbers may be text."""
    return msgspec.convert(_with_nans(value, _layout(kind)), kind, strict=strict)


def _with_nans(value: Any, layout: Type) -> Any:
    match value, layout:
        case None, FloatType():
            return math.nan
        case list(), ListType(item_type=item):
            return [_with_nans(each, item) for each in value]
        case dict(), StructType(fields=fields, tag=tag) if value.get("type", tag) == tag:
            given = (field for field in fields if field.encode_name in value)
            return value | {f.encode_name: _with_nans(value[f.encode_name], f.type) for f in given}
        case list() | dict(), UnionType(types=choices):
            for choice in choices:
                value = _with_nans(value, choice)
    return value
