"""A packaged Firefox, driven through Marionette, its built-in WebDriver server.

Playwright needs a build of its own, or commands that Firefox ESR lacks. A Marionette message is
its length, a colon, and JSON.
"""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.dispatch.serving import free_port, wait_for
from tests.web.browser import PATIENCE_SECONDS, not_installed


@contextmanager
def firefox(folder):
    """Its profile and its downloads go in the folder."""
    path = shutil.which("firefox-esr") or shutil.which("firefox") or not_installed("Firefox")
    port = free_port()
    preferences = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "network.manage-offline-status": False,
    }
    lines = [f"user_pref({json.dumps(list(each))[1:-1]});" for each in preferences.items()]
    (folder / "user.js").write_text("\n".join(lines))

    def connect():
        assert process.poll() is None, "Firefox has ended"
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), 2 * PATIENCE_SECONDS)

    command = [path, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command) as process:
        try:
            with wait_for(connect) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


class Firefox:
    """Its methods wait for the element that an XPath names."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self._send("NewSession", timeouts={"implicit": 1000 * PATIENCE_SECONDS})

    def open(self, url):
        self._send("Navigate", url=url)

    def back(self):
        self._send("Back")

    def find(self, xpath):
        [element] = self._send("FindElement", using="xpath", value=xpath)["value"].values()
        return element

    def click(self, xpath):
        self._send("ElementClick", id=self.find(xpath))

    def type(self, xpath, text):
        self._send("ElementSendKeys", id=self.find(xpath), text=str(text))

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error["message"]
        return result

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))
