"""The run's counters and latency, for Prometheus."""

from collections.abc import Iterator
from threading import Thread

import msgspec
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sources.block import Unavailable
from tracker.results.records import Counters, Status
from tracker.sink import Sink

_BUCKETS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
_COUNTERS = {
    "samples_received": "Samples read from the source, per channel.",
    "samples_analysed": "Samples in at least one window, per channel.",
    "samples_skipped": "Samples in no window, per channel.",
    "samples_missing": "Samples that are NaN or infinite in any channel.",
    "samples_bad": "Missing samples that are infinite in any channel.",
    "windows": "Windows fitted.",
    "windows_skipped": "Windows lost to overload or gaps.",
    "windows_transient": "Windows with a tone in only a part of them.",
    "windows_rate_mismatch": "Windows fitted while samples arrived at another rate than stated.",
    "windows_emitted": "Windows written and published.",
    "gaps": "Breaks in the stream of windows.",
}


class MetricsSink(Sink, Collector):
    """Serves /metrics. A scrape sees the counters of one status message, so they add up exactly."""

    def __init__(self, host: str, port: int) -> None:
        self._status: Status | None = None
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._latency = Histogram(
            "ordertrack_latency_seconds",
            "From the arrival of a batch's oldest samples until every output has its results.",
            buckets=_BUCKETS_S,
            registry=registry,
        )
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise (ValueError if isinstance(error, PermissionError) else Unavailable)(
                f"cannot serve metrics on {host}:{port}: {error.strerror}; choose another --metrics port"
            ) from None
        self.url = f"http://{host}:{self._server.server_port}/metrics"

    def delivered(self, lag_s: float) -> None:
        self._latency.observe(lag_s)

    def status(self, status: Status) -> None:
        self._status = status

    def close(self) -> None:
        # `shutdown` would wait up to 0.5 s for the server's next poll. A closed socket stops answering now.
        Thread(target=self._server.shutdown, daemon=True).start()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        status = self._status
        counters = msgspec.structs.asdict(status.counters if status else Counters())
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"ordertrack_{name}", meaning, counters[name])
        gauges = {
            "samples_pending": (
                "Samples waiting for their window, per channel.",
                counters["samples_pending"],
            ),
            "lag_seconds": ("The worst latency of the last second.", status.lag_s if status else 0),
            "tracks": ("Live tracks.", len(status.tracks) if status else 0),
            "signals": ("Live signals.", len(status.signals) if status else 0),
            "novel_signals": (
                "Live signals that are new, or have grown.",
                sum(bool(each.novel) for each in status.signals) if status else 0,
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"ordertrack_{name}", meaning, value)
