"""Starting and stopping the local page."""

import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from os import strerror

from skillmine.core.errors import InputError
from skillmine.core.parallel import workers
from skillmine.web.workspaces import Workspaces

_LOOPBACK = "127.0.0.1"


def serve(*, port: int = 0, browser: bool = True, jobs: int | None = None) -> None:
    """Offer skillmine as a page on this computer alone, until Ctrl-C.

    Uploads and results live in a temporary folder, which is removed on stopping.

    Parameters
    ----------
    port
        The port to listen on; 0 takes any free one. The address is printed.
    browser
        Whether to open the page in the default browser.
    jobs
        Cores to use for an analysis; all by default.
    """
    try:
        from waitress import create_server

        from skillmine.web.app import create_app
        from skillmine.web.rendering import MOST_UPLOAD_BYTES
    except ModuleNotFoundError as error:
        raise InputError(
            f"The local page needs {error.name}. Install it with: pip install 'skillmine[serve]'"
        ) from None
    with workers(jobs):
        pass  # refuses a bad number now, rather than at the first analysis
    with _listening(port) as listener, _stopping_cleanly(), Workspaces(jobs) as workspaces:
        # waitress buffers a whole request first. Its limit is the looser one, so that a file that
        # is a little too large gets the page's own message.
        server = create_server(
            create_app(workspaces), sockets=[listener], max_request_body_size=2 * MOST_UPLOAD_BYTES
        )
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"skillmine is at {address}\nPress Ctrl-C to stop it.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()


def _listening(port: int) -> socket.socket:
    if not isinstance(port, int) or not 0 <= port <= 65_535:
        raise InputError(f"The port must be a whole number from 0 to 65535, not {port!r}.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {strerror(error.errno or 0)}. Choose another, or leave "
            "the port out to take any free one."
        ) from None


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat `kill` and a closed terminal as Ctrl-C, so that students' files are still removed."""
    in_main = threading.current_thread() is threading.main_thread()
    stops = [each for each in signal.Signals if in_main and each.name in ("SIGTERM", "SIGHUP")]
    before = {
        each: signal.signal(each, signal.default_int_handler)
        for each in stops
        if signal.getsignal(each) == signal.SIG_DFL
    }
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
