"""The [cooperation] section of model.toml."""

from coterie.settings.section import Section


class CooperationSettings(Section):
    pass
