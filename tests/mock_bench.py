"""A simulated reservoir behind a function, and behind a SCPI server on loopback."""

import socket
import threading
import time
from contextlib import suppress

import numpy as np

LIMITS, REST, NOISE, BEST_BIAS = (0.5, 2.5), 0.0, 1e-3, 0.7
_rng = np.random.default_rng(5)
W = 0.8 * np.linalg.qr(_rng.normal(size=(12, 12)))[0]
W_IN, BIAS = 0.3 * _rng.uniform(-1, 1, 12), 0.5 * _rng.uniform(-1, 1, 12)


def advanced(x, scaled):
    return np.tanh(W @ x + W_IN * scaled + BIAS)


class Reservoir:
    """Logs every level. Its noise grows with the distance of the knob `bias` from its best."""

    def __init__(self, fail_at=None, error=RuntimeError):
        self.x, self.log, self.bias, self.biases = np.zeros(12), [], BEST_BIAS, []
        self.rng, self.fail_at, self.error = np.random.default_rng(1), fail_at, error

    def set(self, volts):
        self.log.append(float(volts))
        self.x = advanced(self.x, volts - 1.5)

    def turn(self, bias):
        self.bias = bias
        self.biases.append(bias)

    def read(self):
        return self.x + NOISE * (1 + 100 * abs(self.bias - BEST_BIAS)) * self.rng.normal(size=12)

    def __call__(self, block):
        rows = []
        for volts in block:
            self.set(volts)
            if len(self.log) == self.fail_at:
                raise self.error("the amplifier tripped")
            rows.append(self.read())
        return rows


class Server:
    """`faults` maps the number of a query to "late", "drop", "silent" or the answer to give."""

    def __init__(self, faults=(), pause=0.0):
        self.device, self.faults, self.pause = Reservoir(), dict(faults), pause
        self.commands, self.connections, self.queries, self.silent = [], 0, 0, False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.serving = self.listener.getsockname()[1], []
        threading.Thread(target=self._accept, daemon=True).start()

    def file(self, path, more="", timeout=20):
        path.write_text(
            f'address = "TCPIP0::127.0.0.1::{self.port}::SOCKET"\nlibrary = "@py"\n'
            f'set = "SOUR:VOLT {{input}}"\nread = "MEAS:ALL?"\nlimits = {list(LIMITS)}\n'
            f"rest = {REST}\nreadings = 12\ntimeout = {timeout}\n{more}\n"
        )
        return str(path)

    def settled(self):
        """The log, once all that was sent has been carried out."""
        for thread in self.serving:
            thread.join(30)
        return self.device.log

    def close(self):
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                self.connections += 1
                thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
                thread.start()
                self.serving.append(thread)

    def _serve(self, connection):
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            for line in lines:
                answers = [
                    self._obey(part.lstrip(":")) for part in line.decode().strip().split(";")
                ]
                if (answer := "".join(filter(None, answers))) and not self.silent:
                    connection.sendall(answer.encode() + b"\n")

    def _obey(self, command):
        word, _, value = command.partition(" ")
        self.commands.append(word)
        if word in (setters := {"SOUR:VOLT": self.device.set, "BIAS": self.device.turn}):
            return setters[word](float(value))
        if word != "MEAS:ALL?":
            error = '-113,"Undefined header"' if "OOPS" in self.commands else '+0,"No error"'
            return {"*IDN?": "rcsub,mock,0,1", "SYST:ERR?": error, "*OPC?": "1"}.get(word)
        self.queries += 1
        time.sleep(self.pause)
        match fault := self.faults.get(self.queries):
            case "drop":
                raise ConnectionResetError
            case "late":
                time.sleep(1.5)
            case "silent":
                self.silent = True
            case str():
                return fault
        return ",".join(map(repr, self.device.read().tolist()))
