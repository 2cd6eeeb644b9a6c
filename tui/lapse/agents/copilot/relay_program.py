"""Runs Copilot CLI's server so that it speaks one JSON message a line: `relay_program.py COMMAND...`.

The server puts a `Content-Length` before each message, and no line break after it. This imports nothing of
Lapse, to start at once.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO


def _send_lines(server: IO[bytes]) -> None:
    # Not through sys.stdin, whose lock a waiting thread would hold while Python exits.
    with suppress(BrokenPipeError), server, os.fdopen(os.dup(0), "rb") as lines:
        for line in lines:
            server.write(b"Content-Length: %d\r\n\r\n%b" % (len(line), line))
            server.flush()


def main(words: list[str]) -> int:
    server = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdout is not None
    threading.Thread(target=_send_lines, args=(server.stdin,), daemon=True).start()
    length = 0
    for header in server.stdout:
        if header.lower().startswith(b"content-length:"):
            length = int(header.partition(b":")[2])
        elif length and not header.strip():
            sys.stdout.buffer.write(server.stdout.read(length).replace(b"\n", b"") + b"\n")
            sys.stdout.buffer.flush()
            length = 0
    return server.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
