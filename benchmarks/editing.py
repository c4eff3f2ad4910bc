"""How long `arr lsp` takes from a change in a module of 500 lines to its diagnostics.

It types a line into the middle, one character at a time, so most of the texts have errors. In the
second round it waits between the changes, so that each comes while the slow checks are running.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PART = """
data Sample# = Sample# { weight# :: Double, values# :: [Double] }

-- The distance of each element from the mean, in standard deviations.
standard# :: Vector n Double -> Vector n Double
standard# xs = map (\\x -> (x - centre) / spread) xs
  where
    centre = sum xs / fromIntegral (length xs)
    spread = sqrt (sum (map (\\x -> (x - centre) ^ 2) xs) / fromIntegral (length xs))

smooth# steps xs = iterateN steps step xs
  where step ys = zipWith3 (\\a b c -> (a + 2 * b + c) / 4) (0 : init ys) ys (tail ys ++ [0])

score# :: Matrix m n Double -> Vector n Double -> Sample# -> Double
score# rows query sample
  | null rows = 0
  | otherwise = weight# sample * maximum [dot row unit | row <- rows] + offset
  where
    unit = standard# query
    offset = foldl' (\\total x -> total * 0.5 + x) 0 (smooth# 3 (values# sample))
"""
PARTS = [PART.replace("#", str(k)) for k in range(25)]
TYPED = "total xs = sum (map (* 2) (standard3 xs))"


class Server:
    def __init__(self, folder: Path) -> None:
        command, pipe = [sys.executable, "-m", "arrlang", "lsp"], subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        self.uri, self.version = (folder / "Main.arr").as_uri(), 0
        self.send("initialize", {"capabilities": {}, "rootUri": folder.as_uri()}, id=1)
        self.receive()
        self.send("initialized", {})
        document = {"uri": self.uri, "languageId": "arr", "version": 0, "text": ""}
        self.send("textDocument/didOpen", {"textDocument": document})

    def send(self, method: str, params: object, **more: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> dict:
        headers = dict(x.split(b": ") for x in iter(self.process.stdout.readline, b"\r\n"))
        return json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))

    def change(self, text: str) -> tuple[float, list]:
        """The seconds until its diagnostics come, and those."""
        self.version, start = self.version + 1, time.perf_counter()
        document = {"uri": self.uri, "version": self.version}
        self.send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
        )
        while (found := self.receive().get("params", {})).get("version") != self.version:
            pass
        return time.perf_counter() - start, found["diagnostics"]


def main() -> None:
    before, after = "".join(PARTS[:12]), "".join(PARTS[12:])
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        assert server.change(before + after)[1] == []
        print(f"{(before + after).count(chr(10))} lines")
        for title, pause, step in ("typing", 0.0, 1), ("during the slow checks", 1.2, 4):
            times = []
            for count in range(1, len(TYPED) + 1, step):
                time.sleep(pause)
                times.append(1000 * server.change(f"{before}{TYPED[:count]}\n{after}")[0])
            print(f"{title}: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms")
        server.send("shutdown", None, id=2)
        server.send("exit", None)
        server.process.communicate()


if __name__ == "__main__":
    main()
