"""`--web PORT`: one live page, on loopback."""

from sources.extras import require
from tracker.results import Results, Snapshot
from tracker.views.base import ViewSink
from tracker.views.web.page_state import PageState
from tracker.views.web.spectra import Spectra
from tracker.views.wording import Truth


class WebSink(ViewSink):
    """Serves the page until closed. Browsers ask for what is new, so nothing queues for a stalled one."""

    wants_snapshots = True

    def __init__(self, port: int, truth: Truth | None = None, endpoint: str = "") -> None:
        """`endpoint` is where a listener's results come from."""
        require("aiohttp", "web")
        from tracker.views.web.server import Server

        super().__init__()
        self._spectra = Spectra()
        self._server = Server(port, PageState(self.board, self._spectra, truth, endpoint).encode)
        self.url = self._server.url

    def write(self, results: Results) -> None:
        super().write(results)
        self._spectra.write(results)

    def show(self, snapshot: Snapshot) -> None:
        self._spectra.add(snapshot, self.board.serial + 1)

    def close(self) -> None:
        self._server.close()
