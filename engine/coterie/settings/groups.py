"""The [groups] section of model.toml."""

from coterie.settings.section import Section


class GroupsSettings(Section):
    pass
