"""model.toml: every key has a default, and an unknown key is an error."""

import tomllib
import unicodedata
from collections.abc import Mapping
from typing import Any

import tomli_w
from pydantic import Field

from coterie.core.errors import InputError
from coterie.settings.checking import explained_syntax, respelled
from coterie.settings.cooperation import CooperationSettings
from coterie.settings.features import FeatureSettings
from coterie.settings.graph import GraphSettings
from coterie.settings.groups import GroupsSettings
from coterie.settings.section import Section
from coterie.settings.ties import TiesSettings
from coterie.settings.types import TypesSettings


class Settings(Section):
    """The sections of model.toml. Wherever settings are wanted, a mapping or a path will do."""

    types: TypesSettings = Field(default_factory=TypesSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    groups: GroupsSettings = Field(default_factory=GroupsSettings)
    cooperation: CooperationSettings = Field(default_factory=CooperationSettings)
    ties: TiesSettings = Field(default_factory=TiesSettings)
    graph: GraphSettings | None = None

    @classmethod
    def from_toml(cls, text: str, origin: str = "model.toml") -> "Settings":
        # As in tables, text that looks the same is the same.
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            said = explained_syntax(error, text)
            raise InputError(f"{origin} is not valid TOML. {said}") from None
        except RecursionError:
            raise InputError(f"{origin} nests lists or tables too deeply to be read.") from None
        except ValueError:
            raise InputError(f"{origin} holds a number with too many digits.") from None
        return cls.of(values, origin, text)

    def declared(self) -> dict[str, Any]:
        """Only what the user set, under the keys of model.toml."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.declared())

    def overridden(self, section: str, values: Mapping[str, Any]) -> "Settings":
        declared, given = self.declared(), respelled({section: values}, Settings)[section]
        return Settings.of(declared | {section: declared.get(section, {}) | given})
