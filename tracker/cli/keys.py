"""Make CURVE key pairs: NAME.key to hand out, and NAME.key_secret to keep.

The side that binds lists the clients that it lets in; the side that connects names the server.

  ordertrack keys station desk
  ordertrack run SOURCE --publish tcp://0.0.0.0:5556 --curve-key station.key_secret --curve-allow desk.key
  ordertrack listen tcp://STATION:5556 --curve-key desk.key_secret --curve-server station.key
"""

import argparse
from pathlib import Path

from tracker.cli import DONE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="+", type=Path, metavar="NAME", help="such as station, or keys/station"
    )


def main(args: argparse.Namespace) -> int:
    from sources.wire.curve import make_keys

    for name in args.names:
        public, secret = make_keys(name)
        print(f"wrote {public} (hand it out) and {secret} (keep it)")
    return DONE
