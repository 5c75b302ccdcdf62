"""Run by the system's Python: sends a file through a real GNU Radio ZeroMQ sink.

Each line of stdin is JSON: the settings of a flowgraph to build, or null to start the last one.
"""

import json
import sys

import pmt
from gnuradio import blocks, gr, zeromq


def build(path, endpoint, sink, item_size=8, vector=1, pass_tags=False, key="", tags=()):
    graph = gr.top_block()
    with open(path, "rb") as file:
        data = file.read()
    size = item_size * vector
    source = blocks.vector_source_b(list(data), False, size, [make_tag(*tag) for tag in tags])
    extra = {"key": key} if key else {}
    graph.connect(
        source, getattr(zeromq, f"{sink}_sink")(item_size, vector, endpoint, 50, pass_tags, **extra)
    )
    return graph


def make_tag(offset, key, value):
    tag = gr.tag_t()
    tag.offset, tag.key, tag.srcid = offset, pmt.intern(key), pmt.intern("radio")
    if key == "rx_time":
        tag.value = pmt.make_tuple(pmt.from_uint64(value[0]), pmt.from_double(value[1]))
    else:
        tag.value = pmt.to_pmt(value)
    return tag


graphs = []
for line in sys.stdin:
    if settings := json.loads(line):
        graphs.append(build(**settings))
    else:
        graphs[-1].start(1001)
    print("ok", flush=True)
