"""The radio, and what is sent over it."""

from typing import Literal

from pydantic import Field

from clustering.options import Options


class RadioSettings(Options):
    radio: Literal["disc"] = Field(default="disc", description="The link model.")
