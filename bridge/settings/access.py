"""The cellular uplink behind the clusters."""

from clustering.options import Options


class AccessSettings(Options):
    pass
