"""Validated records from the JSON and CSV files that datasets come in."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from par3d_model.errors import ConfigError


def _one_line(text: str) -> str:
    if not text.split():
        raise ValueError("it is empty")
    return " ".join(text.split())


Text = Annotated[str, AfterValidator(_one_line)]


class Record(BaseModel):
    """Only the fields that are used. Numbers may be written as text, and the other way round."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


Kind = TypeVar("Kind", bound=Record)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ConfigError(f"{path} is not JSON in UTF-8 ({error}). Fetch it again.") from error


def record(kind: type[Kind], values: object, place: str) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the record"
        raise ConfigError(f"{place}: {field}: {first['msg']}.") from error


def json_record(kind: type[Kind], path: Path) -> Kind:
    return record(kind, read_json(path), str(path))


def json_rows(path: Path, key: str | None = None) -> Iterator[tuple[str, object]]:
    """The place and the values of each item of a list: the whole file, or its field `key`."""
    values = read_json(path)
    if key is not None:
        values = values.get(key) if isinstance(values, dict) else None
    if not isinstance(values, list) or not values:
        raise ConfigError(f"{path} holds no list of {key or 'records'}. Check which file it is.")
    return ((f"{path}, record {number}", each) for number, each in enumerate(values, 1))


def table_rows(path: Path, kind: type[Record]) -> Iterator[tuple[str, object]]:
    """Likewise for each row below the header that names all of the record's fields."""
    text = read_text(path)
    for delimiter in ",\t;":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            headers = ([cell.strip().lower() for cell in row] for row in rows)
            names = next((each for each in headers if kind.model_fields.keys() <= set(each)), None)
            body = [(rows.line_num, row) for row in rows if "".join(row).strip()]
        except csv.Error:
            continue
        if names and body:
            return (_row(f"{path}, line {line}", names, row) for line, row in body)
    raise ConfigError(
        f"{path} has no rows under the columns {', '.join(kind.model_fields)}. Check its header."
    )


def _row(place: str, names: list[str], cells: list[str]) -> tuple[str, object]:
    if "".join(cells[len(names) :]).strip():
        raise ConfigError(f"{place} has more cells than the header. Check its quotation marks.")
    return place, dict(zip(names, cells, strict=False))
