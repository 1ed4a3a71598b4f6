"""Live streams that one worker holds, and its delays under overload. Use an idle machine with two cores."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
import typer
import uvloop
from websockets.asyncio.client import connect

from clips import FRAME_SECONDS
from mien.api.settings import Settings
from mien.cli.shared import DEFAULT_DATA
from service_bench import ON_THE_SERVERS_CORE, VIDEO, Load, camera, cameras, frames_of, mien_server, serving


def capacity(name, port, frames, counts, seconds):
    """The most streams of which 99% of the frames are answered, with a p99 within one frame's time."""
    held = misses = 0
    for count in counts:
        load = uvloop.run(cameras(port, frames, count, seconds))
        print(f"{name}, {count} streams: {load.answered:.1%} answered, {summary(load)}")
        if load.answered >= 0.99 and load.percentile(99) <= 1000 * FRAME_SECONDS:
            held, misses = count, 0
        elif (misses := misses + 1) == 2:
            break
    print(f"== {name} holds {held} streams")
    return held


def summary(load):
    return f"p50 {load.percentile(50):.1f} ms, p99 {load.percentile(99):.1f} ms"


def overload(server, frames, held, seconds):
    fps = 3 * held / FRAME_SECONDS
    runs = {f"one client at {fps:.0f} fps": camera(server.port, frames, seconds, fps)}
    runs[f"{3 * held} clients at 30 fps"] = cameras(server.port, frames, 3 * held, seconds)
    for name, run in runs.items():
        load = uvloop.run(run)
        print(f"== {name}: {load.answered:.0%} answered, {summary(load)}")
        if name.startswith("one"):
            thirds = [Load(1, list(part)).percentile(99) for part in np.array_split(load.delays, 3)]
            print("   p99 in each third of the run: " + ", ".join(f"{third:.1f}" for third in thirds))


async def admission(server, frames, offered):
    """A camera arrives every second, whatever the load, and all stay to the end."""
    runs = (
        camera(server.port, frames, offered - index + 5, start=index + index / offered / 30) for index in range(offered)
    )
    loads = [load for load in await asyncio.gather(*runs, return_exceptions=True) if isinstance(load, Load)]
    last = Load(1, [delay for load in loads for delay in load.delays[-150:]])
    print(f"== {len(loads)} of {offered} streams admitted; the last to be: {loads[-1].answered:.0%} answered")
    print(f"   all of them at the end: {summary(last)}")


async def burst(server, frames, offered, seconds):
    """All arrive at an idle worker within one frame's time."""
    runs = (camera(server.port, frames, seconds, start=index * FRAME_SECONDS / offered) for index in range(offered))
    loads = [load for load in await asyncio.gather(*runs, return_exceptions=True) if isinstance(load, Load)]
    whole = Load(sum(load.sent for load in loads), [delay for load in loads for delay in load.delays])
    print(f"== {len(loads)} of {offered} streams admitted in a burst: {whole.answered:.1%} answered, {summary(whole)}")


async def responsiveness(server, frames, count, seconds, video=None):
    """Probes and pings, each on a connection of its own, beside `count` cameras and perhaps a video."""
    probes, pings = [], []
    async with (
        httpx.AsyncClient(base_url=server.url, trust_env=False, headers={"connection": "close"}, timeout=60) as client,
        connect(f"ws://127.0.0.1:{server.port}/v1/stream", proxy=None) as socket,
    ):
        await client.get("/healthz")
        streams = asyncio.create_task(cameras(server.port, frames, count, seconds))
        upload = video and asyncio.create_task(client.post("/v1/videos", content=video.read_bytes()))
        while not streams.done():
            began_at = time.perf_counter()
            await client.get("/healthz")
            probes.append(time.perf_counter() - began_at)
            pings.append(await (await socket.ping()))
            await asyncio.sleep(0.1)
        if upload:
            assert upload.cancel(), "the video is too short for this run"
    load = streams.result()
    print(f"== {count} streams{' and a video' if video else ''}: {load.answered:.1%} answered, {summary(load)}")
    print(f"   slowest probe {1000 * max(probes):.0f} ms, slowest ping {1000 * max(pings):.0f} ms")


def main(
    mediapipe_python: Annotated[Path | None, typer.Option(help="With fastapi and uvicorn[standard] too.")] = None,
    video: Path = VIDEO,
    peers: Path = DEFAULT_DATA / "peers",
    seconds: float = 8,
    start: int = 8,
) -> None:
    frames = frames_of(video)
    with mien_server("--max-streams=1000", "--max-fps=10000") as server:
        held = capacity("Mien", server.port, frames, range(start, 100), seconds) or start
        overload(server, frames, held, seconds)
        uvloop.run(responsiveness(server, frames, held, seconds))
        uvloop.run(responsiveness(server, frames, held // 2, seconds, video))
    with mien_server(MIEN_MAX_WAIT=str(Settings().max_wait)) as server:
        uvloop.run(admission(server, frames, 2 * held))
        time.sleep(2)
        uvloop.run(burst(server, frames, 3 * held, seconds))
    if mediapipe_python:
        port, peer = serving.free_port(), Path(__file__).with_name("service_peer.py")
        command = [*ON_THE_SERVERS_CORE, mediapipe_python, peer, peers / "face_landmarker.task", str(port)]
        with serving.running(command, port):
            capacity("Face Landmarker", port, frames, range(1, 100), seconds)


if __name__ == "__main__":
    typer.run(main)
