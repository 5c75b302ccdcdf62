"""Sends ten seconds of a 1 kHz tone. Track it with:

ordertrack run tcp://127.0.0.1:5555 --socket pull --rate 48k
"""

import numpy as np
import zmq

with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
    socket.bind("tcp://127.0.0.1:5555")
    for n in np.arange(480_000).reshape(-1, 4800):
        samples = np.exp(2j * np.pi * 1000 * n / 48_000)
        socket.send(samples.astype(np.complex64))
