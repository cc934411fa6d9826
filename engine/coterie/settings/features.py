"""The [features] section of model.toml."""

from coterie.settings.section import Section


class FeatureSettings(Section):
    pass
