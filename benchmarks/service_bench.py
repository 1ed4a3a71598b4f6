"""What the service's benchmarks share: a server on the first core, and cameras on the last. Linux only."""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from clips import FRAME_SECONDS, jpeg_frames
from mien.core.wire import HEADER, MAGIC

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from mien.cli.shared import DEFAULT_DATA
from support import serving

VIDEO = DEFAULT_DATA / "video/conversation.mp4"
_CORES = sorted(os.sched_getaffinity(0))
ON_THE_SERVERS_CORE = ["taskset", "--cpu-list", str(_CORES[0])]
_WARM_UP = 1.5  # seconds at the start of a run that are not counted, while faces are being found


def frames_of(video):
    os.sched_setaffinity(0, _CORES[-1:])
    return jpeg_frames(video, 640, 480, 600)


@contextlib.contextmanager
def mien_server(*flags, **options):
    with (
        tempfile.TemporaryDirectory() as folder,
        serving.serving(Path(folder), *flags, launcher=ON_THE_SERVERS_CORE, **options) as server,
    ):
        yield server


class Load(NamedTuple):
    sent: int
    delays: list[float]  # of the frames that were answered with a face, from sending to the reply

    @property
    def answered(self):
        return len(self.delays) / self.sent

    def percentile(self, share):
        return 1000 * np.percentile(self.delays or [np.inf], share)


async def camera(port, frames, seconds, fps=1 / FRAME_SECONDS, start=0.0):
    """Sends on time, whether or not replies come."""
    sent_at, delays, first = [], [], round(_WARM_UP * fps)
    await asyncio.sleep(start)
    async with connect(f"ws://127.0.0.1:{port}/v1/stream", proxy=None, compression=None, close_timeout=1) as socket:

        async def read():
            with contextlib.suppress(ConnectionClosed):  # Sending raises it too.
                async for reply in socket:
                    if '"landmarks"' in reply and (number := int(re.search(r'"id": ?(\d+)', reply)[1])) >= first:
                        delays.append(time.perf_counter() - sent_at[number])

        reading, began_at = asyncio.create_task(read()), time.perf_counter()
        for number in range(first + round(seconds * fps)):
            await asyncio.sleep(began_at + number / fps - time.perf_counter())
            sent_at.append(time.perf_counter())
            await socket.send(HEADER.pack(MAGIC, number, number / fps) + frames[number % len(frames)])
        await asyncio.sleep(0.3)
        reading.cancel()
    return Load(len(sent_at) - first, delays)


async def cameras(port, frames, count, seconds):
    """Spread evenly over one frame's time."""
    runs = (camera(port, frames, seconds, start=index * FRAME_SECONDS / count) for index in range(count))
    loads = await asyncio.gather(*runs)
    return Load(sum(load.sent for load in loads), [delay for load in loads for delay in load.delays])
