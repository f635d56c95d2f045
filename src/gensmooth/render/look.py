"""What the config's block `figures` sets. The default needs neither matplotlib nor seaborn."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from gensmooth.core.validation import Number, Settings

FEWEST_COLOURS = 5
"""As many as one of our panels needs. Further lines repeat them, with other markers."""
_LEAST_INCHES_PER_POINT = 0.28


class Look(Settings):
    """The width, font size and palette of every figure."""

    width: Annotated[Number, Field(ge=3, le=12)] = 5.5
    """In inches. The default is the text width of a NeurIPS paper."""
    font_size: Annotated[Number, Field(ge=6, le=16)] = 8.5
    """In points, of titles and axis labels. Ticks and legends are a little smaller."""
    palette: list[str] = Field(
        default=["#0173b2", "#d55e00", "#33bb99", "#882255", "#eebb22", "#332288"]
    )
    """The default stays distinct under each of the three kinds of colour blindness."""

    @field_validator("palette", mode="before")
    @classmethod
    def _colours(cls, value: Any) -> list[str]:
        given = _named(value) if isinstance(value, str) else value
        if not isinstance(given, list):
            raise ValueError("should be the name of a palette, or a list of colours")
        colours = list(dict.fromkeys(map(_as_hex, given)))
        if len(colours) < FEWEST_COLOURS:
            raise ValueError(f"needs {FEWEST_COLOURS} different colours, and has {len(colours)}")
        return colours

    @model_validator(mode="after")
    def _leaves_room_for_a_panel(self) -> Self:
        if self.width < (least := round(_LEAST_INCHES_PER_POINT * self.font_size, 2)):
            raise ValueError(
                f"a font_size of {self.font_size:g} needs a width of at least {least:g} inches"
            )
        return self


def _named(name: str) -> list[str]:
    import seaborn as sns

    try:
        return list(sns.color_palette(name).as_hex())
    except (ValueError, TypeError, KeyError):
        raise ValueError(
            "is no palette of seaborn or matplotlib, such as colorblind, deep or Dark2"
        ) from None


def _as_hex(colour: Any) -> str:
    if isinstance(colour, str) and re.fullmatch("#[0-9a-f]{6}", colour):
        return colour
    from matplotlib.colors import is_color_like, to_hex

    if not is_color_like(colour):
        raise ValueError(f"{colour!r} is no colour; write a name, or '#0173b2' with the quotes")
    return to_hex(colour)
