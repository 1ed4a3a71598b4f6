"""A network that can be slow, or fail."""

import asyncio
import contextlib
import socket
import struct
import threading


class Relay:
    """Between its clients and the server on `port`. It takes `delay` seconds each way."""

    def __init__(self, port, delay=0.0):
        self._port, self._delay = port, delay
        self._loop, self._pipes = asyncio.new_event_loop(), set()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self.clients = []  # their sockets
        self.mute = False  # loses what the server sends, and closes nothing
        self.down = False  # hangs up on newcomers
        self.hang_ups = 0  # For so many of the server's next replies, it hangs up instead of passing them on.

    def __enter__(self):
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._join, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        async def cancel():
            for pipe in self._pipes:
                pipe.cancel()
            await asyncio.gather(*self._pipes, return_exceptions=True)

        self._run(cancel())

    def reset(self):
        """Cuts with a TCP reset, as a load balancer does to an idle connection."""
        for client in self.clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.cut()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _join(self, reader, writer):
        if self.down:
            return writer.close()
        self.clients.append(writer.get_extra_info("socket"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._pipes.add(asyncio.create_task(self._pipe(reader, far_writer, from_server=False)))
        self._pipes.add(asyncio.create_task(self._pipe(far_reader, writer, from_server=True)))
        return None

    async def _pipe(self, reader, writer, *, from_server):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(2**16):
                if from_server and self.hang_ups:
                    self.hang_ups -= 1
                    return
                if not (from_server and self.mute):
                    self._loop.call_later(self._delay, lambda data=data: writer.is_closing() or writer.write(data))
            await asyncio.sleep(self._delay + 0.01)
