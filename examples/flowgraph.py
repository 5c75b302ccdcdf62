"""A GNU Radio flowgraph that sends two tones in noise, and prints the results that come back.

/usr/bin/python3 examples/flowgraph.py
ordertrack run tcp://127.0.0.1:5555 --publish-pmt tcp://127.0.0.1:5556 --emit changes
"""

import signal
import sys

import pmt
from gnuradio import analog, blocks, gr, zeromq

RATE_HZ = 250e3
SAMPLES_AT, RESULTS_AT = sys.argv[1:] or ("tcp://127.0.0.1:5555", "tcp://127.0.0.1:5556")


class PrintTones(gr.basic_block):
    def __init__(self):
        super().__init__("print tones", None, None)
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.show)

    def show(self, message):
        record = pmt.to_python(message)
        if record["type"] == "window":
            print(
                f"{record['time_s']:.3f} s:", [round(tone["freq_hz"]) for tone in record["tones"]], flush=True
            )


graph = gr.top_block()

# Put your radio's source block in place of these.
radio = blocks.add_cc()
graph.connect(analog.sig_source_c(RATE_HZ, analog.GR_COS_WAVE, 20e3, 0.5), (radio, 0))
graph.connect(analog.sig_source_c(RATE_HZ, analog.GR_COS_WAVE, -45e3, 0.1), (radio, 1))
graph.connect(analog.noise_source_c(analog.GR_GAUSSIAN, 0.02), (radio, 2))
throttle = blocks.throttle(gr.sizeof_gr_complex, RATE_HZ)

# A radio tags its rate once, which a late subscriber misses: so repeat it ten times a second.
rate_tags = blocks.tags_strobe(gr.sizeof_gr_complex, pmt.from_double(RATE_HZ), 25_000, pmt.intern("rx_rate"))
graph.connect(rate_tags, (radio, 3))

graph.connect(radio, throttle, zeromq.pub_sink(gr.sizeof_gr_complex, 1, SAMPLES_AT, pass_tags=True))

printer = PrintTones()
graph.msg_connect(zeromq.sub_msg_source(RESULTS_AT), "out", printer, "in")

signal.signal(signal.SIGINT, signal.SIG_DFL)
graph.run()
