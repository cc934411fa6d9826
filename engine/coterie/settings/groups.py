"""The [groups] section of model.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from coterie.core.limits import MOST_GROUPS
from coterie.settings.features import Texts
from coterie.settings.section import Section

Taste = Literal["utility", "shares"]
Form = Literal["auto", "planted", "full"]
Source = Literal["features", "choices", "ties"]

USUAL_TOLERANCE = 0.0036


class GroupsSettings(Section):
    """A key that is None is chosen from the data, and the run says what was chosen."""

    min: int = Field(default=1, ge=1, le=MOST_GROUPS)
    max: int | None = Field(default=None, ge=1, le=MOST_GROUPS)
    use: tuple[Source, ...] | None = Field(default=None, min_length=1)
    taste: Taste | None = None
    sizes: Literal["free", "equal"] = "free"
    spread: float = Field(default=0.1, gt=0, le=1)
    options: tuple[str, ...] = ()
    directed: tuple[str, ...] = ()
    ties: Literal["layered", "alike"] = "layered"
    affinities: Form = "auto"
    method: Literal["auto", "sampling", "em", "variational"] = "auto"
    chains: int = Field(default=4, ge=2, le=64)
    tolerance: float = Field(default=USUAL_TOLERANCE, ge=0.001, le=0.05)
    starts: int | None = Field(default=None, ge=1, le=10_000)
    criterion: Literal["auto", "bic", "adjusted_bic", "aic"] = "auto"
    covariance: Literal["auto", "diagonal", "shared", "full"] = "auto"
    covariates: Texts = ()
    steps: Literal[1, 3] = 1
    outcomes: Texts = ()
    bootstrap: int = Field(default=0, ge=0, le=10_000)
    attributes: Texts = ()
    price: str | None = None
    waves: Texts = ()

    @property
    def price_attribute(self) -> str | None:
        """In lower case. Unless one is named, it is an attribute called price or cost."""
        names = [name.strip().lower() for name in self.attributes]
        wanted = [self.price.strip().lower()] if self.price else ["price", "cost"]
        return next((name for name in wanted if name in names), None)

    @property
    def one_step(self) -> bool:
        """Whether there are covariates that are fitted together with the groups."""
        return bool(self.covariates) and self.steps == 1

    @model_validator(mode="after")
    def _method_can_do_it(self) -> Self:
        if self.bootstrap and self.method not in ("auto", "em"):
            raise ValueError('bootstrap compares maximum likelihoods, so it needs the method "em"')
        if self.one_step and (self.method == "sampling" or self.sizes == "equal"):
            raise ValueError(
                'covariates cannot be fitted with the method "sampling" or with equal sizes. '
                "Change that, or set steps = 3"
            )
        return self

    @model_validator(mode="after")
    def _choice_sets_can_be_read_so(self) -> Self:
        if self.price and not self.price_attribute:
            raise ValueError(f"price is {self.price!r}, which is not among the attributes")
        unused = "choices" not in (self.use or ["choices"])
        if self.attributes and (self.taste or self.options or unused):
            raise ValueError("attributes need the choices, and take the place of taste and options")
        if len({wave.lower() for wave in self.waves}) < len(self.waves):
            raise ValueError("waves lists a wave twice")
        return self

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise ValueError(f"max is {self.max}, which is less than min, {self.min}")
        return self

    @model_validator(mode="after")
    def _ties_can_be_read_so(self) -> Self:
        if self.directed and (self.ties == "alike" or self.method == "sampling"):
            raise ValueError('directed has no effect if ties is "alike" or method is "sampling"')
        if self.affinities == "planted" and self.method == "sampling":
            raise ValueError('the method "sampling" has a full table of affinities')
        return self
