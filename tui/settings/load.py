"""Merging flags, the environment and `config.yaml` into Settings, and changing that file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tui.core.errors import UsageError, UserError
from tui.settings.schema import KEYS, Settings, known_key, nearest_key
from tui.system.app_dirs import data_folder, make_private, settings_file
from tui.system.files import Unreadable, decode, encode_like, read_bytes, write_atomically
from tui.system.state_file import locked_for_saving
from tui.text import safe_yaml
from tui.text.sanitize import one_line

if TYPE_CHECKING:
    from tui.core.messages import Json

VERSION = 1
_OPENAI = "https://api.openai.com/v1"
_VARIABLES = {"GBS_BASE_URL": "base_url", "GBS_MODEL": "model"}
_FLAGS = {"context_window": "--context"}
_KEYS_BY_FIELD = {key.field: key for key in KEYS.values()}


def load_settings(key_owners: Json | None = None, /, **flags: Any) -> tuple[Settings, list[str]]:
    """The settings in force, and notices. Flags are named as fields; None is not given. Raises UsageError.

    `key_owners` maps keys to the endpoints that they have gone to. One that names no endpoint stays there.
    """
    notices: list[str] = []
    stored = _stored(notices)
    environment = {
        name: _checked(name, os.environ[variable], variable)
        for variable, name in _VARIABLES.items()
        if os.environ.get(variable, "").strip()
    }
    given = {
        name: _checked(name, value, _FLAGS.get(name, "--" + name.replace("_", "-")))
        for name, value in flags.items()
        if value is not None
    }
    values = stored | environment | given
    for rules in ("allow", "deny"):
        values[rules] = tuple(dict.fromkeys((*stored.get(rules, ()), *given.get(rules, ()))))

    values["mcp_servers"] = {**stored.get("mcp_servers", {}), **given.get("mcp_servers", {})}
    if "sandbox" in given and "sandbox" in stored:
        values["sandbox"] = replace(stored["sandbox"], always=given["sandbox"].always)

    if "local" in given and "base_url" in given:
        raise UsageError("--local and --base-url each choose a model server. Give one of them.")
    if entry := _chosen_entry(stored, environment, given):
        return Settings(**_with_entry(values, entry, stored, environment, given, notices)), notices
    if values.get("model") in stored.get("models", ()) and "model" not in environment | given:
        del values["model"]  # the default is a named model, and this is not its server
    return Settings(**_with_server(values, stored, environment, given, notices, key_owners)), notices


def _with_server(
    values: Json, stored: Json, environment: Json, given: Json, notices: list[str], owners: Json | None = None
) -> Json:
    if "local" in given or ("local" in values and "base_url" not in values):
        # A model name from further down belongs to some other server.
        values |= {"base_url": None, "model": given.get("model")}
        if values["local"] != stored.get("local", values["local"]):  # the file's projector fits its own model
            values["projector"] = given.get("projector")
    elif "base_url" in values:
        values["local"] = None
        values.setdefault("api_key", _key(values["base_url"], stored, environment, given, notices, owners))
    return values


def _chosen_entry(*layers: Json) -> str | None:
    """The named model that the strongest `model` stands for, unless a flag or variable names a server."""
    for layer in reversed(layers):
        if layer is not layers[0] and ("base_url" in layer or "local" in layer):
            return None
        if (name := layer.get("model")) is not None:
            return name if name in layers[0].get("models", ()) else None
    return None


def _with_entry(
    values: Json, name: str, stored: Json, environment: Json, given: Json, notices: list[str]
) -> Json:
    """The file's own values are the entry's defaults, but for those that belong to another server."""
    entry = stored["models"][name]
    if not (own_server := "base_url" in entry or "local" in entry):
        values = _with_server(values, stored, environment, given, [] if "api_key_env" in entry else notices)
    elif values.get("subagent_model") not in stored["models"]:
        values["subagent_model"] = None
    if own_server:
        url = entry.get("base_url")
        values |= {"base_url": url, "local": None if url else entry["local"]}
        values["projector"] = given.get("projector")
    own = {field: value for field, value in entry.items() if field not in ("base_url", "local", *given)}
    values |= own | {"model": entry.get("model", None if own_server else name), "model_entry": name}
    if values.get("base_url") and (own_server or "api_key_env" in entry):
        # A key that names no endpoint was not meant for this one.
        shared = {"base_url": ""}
        variable = {"api_key_env": entry.get("api_key_env")}
        values["api_key"] = _key(values["base_url"], shared | stored, shared | environment, variable, notices)
    return values


@contextmanager
def edit_settings() -> Iterator[MutableMapping[str, Any]]:
    """Change the file's mapping in place, under a lock. Comments and other entries stay. Raises UserError."""
    from tui.settings.edit import JsonDraft, YamlDraft  # ruamel.yaml is slow to import

    path = settings_file()
    with locked_for_saving(path, data_folder() / "settings.lock"):
        data = _bytes()
        text = decode(data)
        document = _parse(text)  # first, since it refuses what would exhaust the round-trip reader
        try:
            draft = JsonDraft(fields) if (fields := _json(text)) else YamlDraft(text, document)
        except ValueError as error:
            raise UserError(f"{path} cannot be changed safely: {one_line(str(error))}. Mend it.") from None
        yield draft.mapping
        make_private(path.parent)
        write_atomically(path, encode_like(draft.text(), data, path), new_mode=0o600)


def _checked(name: str, value: object, origin: str) -> Any:
    if not (key := _KEYS_BY_FIELD.get(name)):
        return value
    try:
        return key.read(value)
    except ValueError as error:
        secret = key.secret or "@" in str(value)  # a URL can hold a password
        shown = "" if secret else f" It is {one_line(repr(value), 60)}."
        raise UsageError(f"{origin} {error}.{shown}") from None


def _bytes() -> bytes:
    try:
        return read_bytes(settings_file())
    except FileNotFoundError:
        return b""
    except Unreadable as error:
        raise UsageError(f"{error}. Mend it, or move it away to use the defaults.") from None


def _json(text: str) -> Json | None:
    """JSON is nearly YAML, but for escaped surrogate pairs and long keys."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _parse(text: str) -> safe_yaml.ParsedYaml:
    path = settings_file()
    try:
        document = safe_yaml.load(text) if text.strip() else safe_yaml.ParsedYaml()
    except safe_yaml.YamlError as error:
        if isinstance(error, safe_yaml.YamlTooBig) or (value := _json(text)) is None:
            raise UsageError(f"{path}, {one_line(str(error))}. Mend the YAML there.") from None
        document = safe_yaml.ParsedYaml(value)
    if document.value is None:
        document.value = {}
    if not isinstance(document.value, dict):
        raise UsageError(f"{path} must hold lines of the form `key: value`, with a space after the colon.")
    version = safe_yaml.as_text(document.value.get("version"))
    if version.isdecimal() and float(version) > VERSION:
        raise UsageError(f"{path} was written for a newer gbs-tui (version: {version}). Upgrade to use it.")
    return document


def _stored(notices: list[str]) -> Json:
    path = settings_file()
    document = _parse(decode(_bytes()))
    for line, name in document.repeated:
        notices.append(f"{path}, line {line}: {one_line(name, 60)} is set again; only the last one counts.")
    values: Json = {}
    for written, value in document.value.items():
        place = f"{path}, line {document.lines[written]}" if written in document.lines else str(path)
        key = known_key(written)
        if key is None:
            nearest = nearest_key(written)
            notices.append(f"{place}: unknown key {one_line(written, 60)}. The nearest known is {nearest}.")
        elif KEYS[key].is_set(value):
            name = KEYS[key].field
            if name in values:
                notices.append(f"{place}: {key} is set again; only the last one counts.")
            values[name] = _checked(name, value, f"{place}: {key}")
    return {name: value for name, value in values.items() if value is not None and name != "version"}


def _endpoint(url: str) -> object:
    """A value that is equal for two URLs of one endpoint."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return url
    host = "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname
    return parts.scheme, host, port, parts.path.rstrip("/").removesuffix("/v1")


def _key(
    url: str, stored: Json, environment: Json, given: Json, notices: list[str], owners: Json | None = None
) -> str | None:
    """The key for `url`. One that was set beside another endpoint stays with that endpoint."""
    candidates = (
        (given.get("api_key_env"), url, True),
        ("GBS_API_KEY", environment.get("base_url"), False),
        (stored.get("api_key_env"), stored.get("base_url"), True),
        ("OPENAI_API_KEY", os.environ.get("OPENAI_BASE_URL") or _OPENAI, False),
    )
    for variable, set_for, named_by_user in candidates:
        key = os.environ.get(variable or "", "").strip()
        if _endpoint((owners or {}).get(key, url) if set_for is None else set_for) != _endpoint(url):
            if key and variable == "GBS_API_KEY" and "base_url" in given:
                notices.append("GBS_API_KEY is not sent: it goes with GBS_BASE_URL, not with --base-url.")
        elif key:
            if not re.fullmatch(r"[ -~]+", key):
                raise UsageError(f"{variable} holds characters that a key cannot have. Set it again.")
            return key
        elif variable and named_by_user:
            notices.append(f"The variable {variable}, which should hold the model's key, is not set.")
    return None
