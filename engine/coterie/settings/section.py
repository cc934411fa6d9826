"""What every section of model.toml has in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from coterie.core.errors import InputError
from coterie.settings.checking import absurdity, explained, respelled


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, values: Mapping[str, Any], origin: str = "the settings", text: str = "") -> Self:
        """`text` is the TOML that the values came from, for the lines of faults."""
        if fault := absurdity(values):
            raise InputError(f"In {origin}, {fault}")
        try:
            return cls.model_validate(respelled(values, cls))
        except ValidationError as error:
            faults = list(dict.fromkeys(explained(fault, cls, text) for fault in error.errors()))
            between = "\n  " if len(faults) > 1 else " "
            raise InputError(between.join([f"In {origin},", *faults])) from None
