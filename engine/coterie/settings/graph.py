"""The [graph] section of model.toml."""

from coterie.settings.section import Section


class GraphSettings(Section):
    pass
