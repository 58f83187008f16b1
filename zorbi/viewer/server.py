"""The HTTP and WebSocket server, which listens on loopback only.

The session runs on the main thread, as Ray and Ctrl-C handling require. uvicorn runs on a
background thread and passes requests to it through a queue. Clients poll and the server never
pushes, so a slow client receives fewer frames and does not slow the run.
"""

import asyncio
import socket
import threading
import webbrowser
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from worlds.errors import UserError
from zorbi.viewer.protocol import encode_reply
from zorbi.viewer.session import ViewerSession

LOOPBACK_ADDRESS = "127.0.0.1"
MAX_REQUEST_BYTES = 2**16
# If SIGINT is delivered to another thread, the main thread handles it only when its wait ends.
POLL_TIMEOUT_SECONDS = 0.5

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_RESPONSE_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]

type RequestQueue = SimpleQueue[tuple[str, Future[bytes]]]  # request text, encoded reply


def open_listening_socket(port: int) -> socket.socket:
    """Listen on `port` of the loopback address, or on any free port if `port` is 0."""
    try:
        return socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(f"Cannot listen on port {port}: {reason}. Choose another --port.") from None


def serve_session(session: ViewerSession, listener: socket.socket, open_browser: bool) -> None:
    """Alternate between running ticks and handling requests, until Ctrl-C."""
    requests: RequestQueue = SimpleQueue()
    url = f"http://{LOOPBACK_ADDRESS}:{listener.getsockname()[1]}/"
    with _run_server_thread(_create_app(requests), listener), suppress(KeyboardInterrupt):
        print(f"Gaea is at {url}  (Ctrl-C to stop)", flush=True)
        if open_browser:  # on another thread, because a text-mode browser blocks its caller
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            idle_seconds = session.run_due_ticks()
            _handle_queued_requests(session, requests, min(idle_seconds, POLL_TIMEOUT_SECONDS))


def _handle_queued_requests(
    session: ViewerSession, requests: RequestQueue, timeout_seconds: float
) -> None:
    """Handle the requests that are queued now. If there are none, wait for one."""
    with suppress(Empty):
        for _ in range(max(requests.qsize(), 1)):
            request, reply_future = requests.get(timeout=timeout_seconds)
            if reply_future.set_running_or_notify_cancel():
                reply_future.set_result(encode_reply(session.handle_request(request)))


def _create_app(requests: RequestQueue) -> Starlette:
    async def serve_client(websocket: WebSocket) -> None:
        # Browsers do not apply the same-origin policy to WebSockets, so the server must.
        if websocket.headers.get("origin") != f"http://{websocket.headers['host']}":
            await websocket.close()
            return
        await websocket.accept()
        with suppress(WebSocketDisconnect):
            while (message := await websocket.receive())["type"] == "websocket.receive":
                reply_future: Future[bytes] = Future()
                requests.put((message.get("text") or "", reply_future))
                await websocket.send_bytes(await asyncio.wrap_future(reply_future))

    routes = [
        WebSocketRoute("/run", serve_client),
        Mount("/", StaticFiles(directory=_PAGE_DIRECTORY, html=True)),
    ]
    host_check = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK_ADDRESS, "localhost"])
    return Starlette(routes=routes, middleware=[host_check])


@contextmanager
def _run_server_thread(app: Starlette, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        ws="websockets-sansio",
        ws_max_size=MAX_REQUEST_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=None,  # a page that the browser has suspended must stay connected
        headers=_RESPONSE_HEADERS,
        lifespan="off",
        log_level="critical",
        timeout_graceful_shutdown=0,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
