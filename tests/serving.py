"""`shiftshot review` as a process."""

import http.client
import json
import os
import subprocess
import sys
from urllib.parse import urlsplit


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
