"""`shiftshot review` as a process, or from a thread."""

import http.client
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import anyio
import uvicorn

from shiftshot.review.server import application


class Server:
    def __init__(self, folder, *arguments):
        self.folder, self.arguments = folder, arguments
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "shiftshot", "review", *self.arguments, "--no-browser"],
            cwd=self.folder,
            env=os.environ | {"XDG_DATA_HOME": str(self.folder), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse()

    def status(self, *request, **headers):
        return self.request(*request, **headers).status

    def call(self, name):
        """One of the page's own requests, with its defaults."""
        origin = f"http://{urlsplit(self.address).netloc}"
        path = f"{urlsplit(self.address).path}api/{name}"
        return json.load(self.request(path, "POST", "{}", Origin=origin))


@contextmanager
def served(session, out, delay=lambda: 0):
    """A session's page from a thread of this process. Each action waits for `delay()` seconds."""
    app = application(session, out, "t")

    async def slowed(scope, receive, send):
        if scope["path"].endswith(("/label", "/edit")):
            await anyio.sleep(delay())
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(slowed, lifespan="off", log_level="error"))
    with closing(session), socket.create_server(("127.0.0.1", 0)) as listener:
        session.start()
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/t/"
        server.should_exit = server.force_exit = True
        thread.join()
