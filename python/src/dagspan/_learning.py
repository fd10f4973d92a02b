"""The secrets that one process has met in one run."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable
from enum import Enum
from typing import Any

from ._cleaning import Cleaner, environment
from ._env import raw_variables
from ._env_vars import fields_in, names_by_value, secrets_among
from ._masking import Masker
from ._objects import plain, variables_at, variables_in

MAX_SECRETS_IN_OBJECTS = 1000
_MANY = 50


class Secrets:
    """Keeps only texts: an object could hold the instance, and so outlive the run.

    Threads share it without a lock, which a step's fork could inherit held.
    """

    def __init__(self, run: Any) -> None:
        self._names: tuple[str, ...] = (run.run_id, run.job_name)
        self._found: dict[str, None] = {}
        self._in_objects = 0
        self._fields: dict[str, tuple[str, ...]] = {}
        self._variables: Any = None
        self._env_vars: dict[str, str] = {}
        self._read: deque[Any] = deque(maxlen=20)
        self._shared: tuple[int, Cleaner] | None = None
        self._revision = 0
        self.learn_config([run.run_config, run.tags])

    def learn_names(self, *names: str) -> None:
        """Those that the run shows, so that a password which is a part of one is masked only in error text."""
        if new := [name for name in names if name not in self._names]:
            self._names = (*self._names, *new)
            self._revision += 1

    def learn_config(self, config: Any) -> None:
        """All of it, however large: a secret that is missed here stays whole in a note."""
        if config is None:
            return
        masker, config = environment()[0], json.loads(config_text(config))
        self._learn_fields(config)
        self._add(masker.secrets_in(_shortened(config, "", masker)))

    def learn_objects(self, *objects: Any) -> None:
        data = plain(objects)
        if not data or data in list(self._read):
            return
        self._read.append(data)
        self._learn_fields(data)
        # Rows of data can hold any number of passwords.
        found = [secret for secret in environment()[0].secrets_in(data) if secret not in self._found]
        found = found[: min(MAX_SECRETS_IN_OBJECTS - self._in_objects, MAX_SECRETS_IN_OBJECTS // 5)]
        self._in_objects += len(found)
        self._add(found)

    def learn_error(self, error: BaseException | None) -> None:
        if error is not None:
            self.learn_objects(*variables_at(error))

    def learn_callers(self, text: str) -> bool:
        """Whether the code that is writing this text has put in a secret that only its variables knew."""
        is_secret, before = environment()[0].names_secret, self._revision
        new = ((name, value) for name, value in variables_in(text) if value not in self._found)
        self.learn_objects(*({name: value} for name, value in new if is_secret(name, value)))
        return self._revision != before

    def cleaner(self, *names: str) -> Cleaner:
        """A new one, for which these names are public too."""
        self._learn_environment()
        known = [*self._found, *secrets_among(self._env_vars, self._fields)]
        return Cleaner(known=known, names=(*self._names, *names))

    def shared_cleaner(self) -> Cleaner:
        """The same one, until something is learnt."""
        self._learn_environment()
        if self._shared is None or self._shared[0] != self._revision:
            self._shared = self._revision, self.cleaner()
        return self._shared[1]

    def _learn_environment(self) -> None:
        # A step can load a .env file.
        variables = raw_variables()
        if variables != self._variables or names_by_value().items() - self._env_vars.items():
            variables = dict(variables)
            self._add(environment()[1])
            self._env_vars = {**self._env_vars, **names_by_value()}
            self._revision += 1
            self._variables = variables

    def _learn_fields(self, data: Any) -> None:
        values = names_by_value()
        for value, field in fields_in(data, values) if values else ():
            if field not in (fields := self._fields.get(value, ())):
                self._fields[value] = (*fields, field)
                self._revision += 1

    def _add(self, secrets: Iterable[str]) -> None:
        if new := [secret for secret in secrets if secret not in self._found]:
            self._found.update(dict.fromkeys(new))
            self._revision += 1


def _shortened(value: Any, name: str, masker: Masker) -> Any:
    """Of many ids or records, those with no secret's name become one text, which one search reads for credentials."""
    if not isinstance(value, (dict, list)) or masker.names_secret(name):
        return value
    texts: list[str] = []

    def has_name(item: Any, name: str) -> bool:
        if isinstance(item, str):
            texts.append(item)
            # In a pair, or beside a `value`, a text can be a name too.
            return masker.names_secret(name, item) or masker.names_secret(item)
        if masker.names_secret(name) or name == "is_secret":
            return True
        if isinstance(item, dict):
            return any(has_name(member, key) for key, member in item.items())
        return isinstance(item, list) and any(has_name(member, name) for member in item)

    def is_kept(item: Any, name: str) -> bool:
        return len(value) <= _MANY or has_name(item, name)

    if isinstance(value, dict):
        kept = {key: _shortened(item, key, masker) for key, item in value.items() if is_kept(item, key)}
        return [kept, " ".join([*value, *texts])] if len(value) > _MANY else kept
    items = [_shortened(item, name, masker) for item in value if is_kept(item, name)]
    return [items, " ".join(texts)] if len(value) > _MANY else items


def config_text(config: Any) -> str:
    return json.dumps(config, default=_as_text, skipkeys=True)


def _as_text(value: Any) -> str:
    # Config can resolve to any object, and its `repr` could run the user's code or hold anything.
    return str(value._name_) if issubclass(type(value), Enum) else f"<{type(value).__name__}>"
