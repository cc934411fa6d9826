"""The [types] section of model.toml."""

from coterie.settings.section import Section


class TypesSettings(Section):
    pass
