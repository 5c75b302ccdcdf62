"""Whether the two channels of a sound file or an array are I and Q."""

from sources.block import Notify, SourceOptions
from sources.files.names import read_name


def iq_origin(name: str, channels: int, options: SourceOptions, notify: Notify, header: bool) -> str | None:
    """What says that these real channels are pairs of I and Q, or None if they are to stay apart."""
    if channels % 2:
        return None
    if header:
        origin = "header"
    elif read_name(name).iq:
        origin = "file name"
    else:
        if channels == 2 and not (options.iq or options.channel):
            notify(f"{name} has two channels, read as two real signals; add --iq if they are I and Q")
        return None
    # With --iq, two picked channels are the user's own I and Q.
    return None if options.iq and channels == len(options.channel) == 2 else origin
