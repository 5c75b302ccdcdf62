"""Against real GNU Radio flowgraphs, which run in the system's Python."""

import json
import subprocess
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Timer

import numpy as np
import pytest

from sources.wire import pmt
from tests.sources.live.harness import (
    PATIENCE_S,
    SYSTEM_PYTHON,
    Reading,
    free_endpoint,
    stretches,
    tone,
    until,
)

EXAMPLES = Path(__file__).parents[3] / "examples"
SAMPLES = tone(10_000)

pytestmark = pytest.mark.usefixtures("needs_gnuradio")


@contextmanager
def system_python(*args):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([SYSTEM_PYTHON, *args], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def radio(needs_gnuradio, tmp_path_factory):
    """Sends an array through a flowgraph, and returns the reading of it."""
    path = tmp_path_factory.mktemp("gnuradio") / "samples"
    with system_python(Path(__file__).with_name("flowgraph.py")) as process:

        def tell(settings):
            print(json.dumps(settings), file=process.stdin, flush=True)
            assert process.stdout.readline() == "ok\n"

        def transmit(array, sink, options=None, **settings):
            array.tofile(path)
            endpoint = free_endpoint()
            tell({"path": str(path), "endpoint": endpoint, "sink": sink, **settings})
            socket = {"pub": "sub", "push": "pull", "rep": "req"}[sink]
            with Reading(endpoint, socket=socket, **options or {}) as reading:
                if sink == "pub":  # which discards what comes before the subscription
                    until(lambda: reading.source._source._receiver.connected)
                tell(None)
                reading.wait_for_samples(SAMPLES.size)
            return reading

        yield transmit


@pytest.mark.parametrize("pass_tags", [False, True])
@pytest.mark.parametrize("sink, key", [("pub", ""), ("pub", "iq"), ("push", ""), ("rep", "")])
def test_every_sink_is_read_without_flags(radio, sink, key, pass_tags):
    reading = radio(SAMPLES, sink, key=key, pass_tags=pass_tags)
    np.testing.assert_array_equal(stretches(reading.blocks), [SAMPLES])
    assert len(reading.lines) == 1


def test_tags_give_rate_centre_and_time_and_a_retune_falls_on_its_sample(radio):
    tags = [
        (0, "rx_rate", 1e6),
        (0, "rx_freq", 1e8),
        (0, "rx_time", (1_700_000_000, 0.25)),
        (7, "burst", {"name": "a", "values": [1, 2.5, None, True]}),
        (4321, "rx_freq", 2e8),
    ]
    blocks = radio(SAMPLES, "push", pass_tags=True, tags=tags).blocks
    assert [len(stretch) for stretch in stretches(blocks)] == [4321, 5679]
    assert (blocks[0].rate_hz, blocks[0].center_hz, blocks[-1].center_hz) == (1e6, 1e8, 2e8)
    assert blocks[0].utc_ns == 1_700_000_000_250_000_000


def test_vector_items(radio):
    reading = radio(SAMPLES, "push", pass_tags=True, vector=8)
    np.testing.assert_array_equal(stretches(reading.blocks), [SAMPLES])


def test_shorts_whose_pairs_straddle_messages(radio):
    shorts = np.round(SAMPLES.view("f4") * 32768).astype("i2")
    reading = radio(shorts, "push", {"format": "cs16"}, pass_tags=True, item_size=2)
    np.testing.assert_allclose(stretches(reading.blocks), [SAMPLES], atol=1 / 32768)


def test_gnu_radio_writes_back_the_same_pmt():
    value = {"n": -7, "big": 2**40, "x": 0.5, "z": 1j, "s": "é", "v": [True, None], "t": (pmt.UInt64(1), 0.5)}
    data = pmt.encode(value | {"u": np.array([1 + 2j], "c8")})
    script = (
        "import pmt, sys; p = pmt.deserialize_str(bytes.fromhex(sys.argv[1]));"
        "print(pmt.is_dict(p), pmt.serialize_str(p).hex(), pmt.to_python(p)['u'])"
    )
    with system_python("-c", script, data.hex()) as process:
        assert process.stdout.read().split() == ["True", data.hex(), "[1.+2.j]"]


def test_the_example_flowgraph_gets_its_tones_back_as_pmts(ordertrack):
    samples_at, results_at = free_endpoint(), free_endpoint()
    with system_python(EXAMPLES / "flowgraph.py", samples_at, results_at) as process:
        outcome = ordertrack("run", samples_at, "--publish-pmt", results_at, "--windows", 400)
        assert outcome.status == 0
        (patience := Timer(PATIENCE_S, process.kill)).start()
        lines = islice((line for line in process.stdout if " s: " in line), 200)
        found = [json.loads(line.partition(":")[2]) for line in lines]
        patience.cancel()
    right = [len(tones) == 2 and np.allclose(tones, [-45e3, 20e3], atol=20) for tones in found[-100:]]
    assert sum(right) >= 95
