"""A colour for each cluster."""

import colorsys
from functools import lru_cache

from bridge.mobility.live.clients import Colour

ISOLATED: Colour = (128, 128, 128, 255)
_GOLDEN = 0.6180339887


@lru_cache(maxsize=4096)
def cluster_colour(cluster: int, is_head: bool) -> Colour:
    """Clusters founded one after another get hues far apart. A head has the darker shade of its cluster's."""
    red, green, blue = colorsys.hsv_to_rgb(cluster * _GOLDEN % 1, 1.0, 0.55 if is_head else 0.9)
    return round(255 * red), round(255 * green), round(255 * blue), 255
